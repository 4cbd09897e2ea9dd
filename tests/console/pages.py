"""A real console process, and a real browser to look at it. The benchmark uses them too."""

import json
import re
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urlencode

from playwright.sync_api import expect, sync_playwright

from streamclf.errors import BrokerError
from tests.support.needs import program
from tests.support.topics import until

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
expect.set_options(timeout=120_000)


@contextmanager
def chromium():
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


class Console:
    """The HTTP side of a `streamclf console` process."""

    def __init__(self, process):
        def listening():
            process.check_alive()
            return re.search(r"the console is at http://127\.0\.0\.1:(\d+)", process.said())

        self.process, self.headers = process, {}
        self.port = int(until(listening, "the console to listen")[1])
        self.url = f"http://127.0.0.1:{self.port}"

    def request(self, method, path, body=None, headers=None):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, body, self.headers | (headers or {}))
            response = connection.getresponse()
            response.body = response.read()
            return response
        finally:
            connection.close()

    def get(self, name, status=200, **query):
        return _answer(self.request("GET", f"/api/{name}?{urlencode(query)}"), status)

    def post(self, name, status=200, **fields):
        headers = {"Content-Type": "application/json"}
        return _answer(self.request("POST", f"/api/{name}", json.dumps(fields), headers), status)

    def upload(self, data, status=200):
        headers = {"Content-Type": "application/octet-stream"}
        return _answer(self.request("POST", "/api/extract", data, headers), status)

    def settled(self, where=lambda state: True):
        """Its state, once it has read the review topic and that satisfies `where`."""

        def check():
            state = self.get("state")
            return not state["searching"] and where(state) and state

        return until(check, "the console's queue")


def start_console(topology, **settings):
    return Console(topology.start("console", **{"console_port": 0} | settings))


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def switch_language_and_back(page):
    for name in ("中文", "English"):
        page.get_by_role("button", name=name).click()


def row(page, text):
    return page.get_by_role("row").filter(has_text=text)


def shown(page):
    return page.locator(".sheet .text").inner_text()


def feedback(topology):
    return [json.loads(message.value()) for message in topology.read("feedback")]


def examples(topology):
    topology.until(topology.client.training_set.catch_up, "the trainer to take in the feedback")
    return dict(topology.client.training_set.examples())


def is_refused(topology):
    try:
        topology.client.feedback(None, text="nothing")
    except BrokerError:
        return True
    return False


def text_of(card):
    return "".join(words for words, _ in card["pieces"])


def _answer(response, status):
    assert response.status == status, response.body
    return json.loads(response.body)
