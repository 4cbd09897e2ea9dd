"""Review's keys and a real input method in Debian's Firefox, which Playwright cannot drive."""

import pytest
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from tests.console.pages import feedback, start_console
from tests.console.test_review import ask_review
from tests.support.needs import program
from tests.support.news import news_model
from tests.support.ports import free_ports

# Gecko's own way in for input methods: these keys belong to the composition, which ends as the given text.
COMPOSE = """
const [keys, text] = arguments;
const method = Cc["@mozilla.org/text-input-processor;1"].createInstance(Ci.nsITextInputProcessor);
method.beginInputTransactionForTests(window);
const key = (key) => new window.KeyboardEvent("keydown", {key});
keys.slice(0, -1).forEach((each, at) => {
    method.setPendingCompositionString("x".repeat(at + 1));
    method.appendClauseToPendingComposition(at + 1, method.ATTR_RAW_CLAUSE);
    method.flushPendingComposition(key(each));
});
method.commitCompositionWith(text, key(keys.at(-1)));
"""


@pytest.fixture
def firefox(tmp_path):
    browser = Marionette(
        bin=program("firefox-esr"),
        port=free_ports(1)[0],
        headless=True,
        app_args=["--remote-allow-system-access"],
        gecko_log=str(tmp_path / "firefox.log"),
        workspace=str(tmp_path),
        startup_timeout=300,
    )
    browser.start_session()
    yield browser
    browser.instance.close(clean=True)


def test_keys_and_an_input_method(topology, firefox):
    topology.client.models.publish(news_model())
    ask_review(topology, "球队股市暴雨", "芯片基金台风，寒潮", "霜冻大雾")
    console = start_console(topology)
    console.settled(lambda state: state["model"] and state["labels"] and state["queued"] == 3)

    def text(selector):
        return firefox.execute_script(
            "return document.querySelector(arguments[0])?.textContent ?? ''", [selector]
        )

    def shows(selector, check):
        return topology.until(lambda: check(found := text(selector)) and found, f"{selector} to change")

    def press(*keys):
        firefox.actions.sequence("key", "keyboard").send_keys("".join(keys)).perform()

    firefox.navigate(console.url)
    shows("dialog", bool)
    press("lin", Keys.ENTER)
    first = shows(".sheet .text", bool)

    with firefox.using_context("chrome"):
        firefox.execute_script(COMPOSE, [["k", "j", "ArrowRight", "ArrowLeft", "1", "Enter"], "科技"])
    shows("[role=option][aria-selected=true]", lambda found: "科技" in found and not found[0].isdigit())
    assert (text(".sheet .text"), text(".log .state")) == (first, "")
    press(Keys.ENTER)
    second = shows(".sheet .text", lambda found: found not in ("", first))

    press(Keys.ARROW_RIGHT)
    shows(".sheet .text", lambda found: found not in ("", second))
    press(Keys.ARROW_LEFT)
    shows(".sheet .text", second.__eq__)
    press(" ")
    shows("dialog .text", second.__eq__)
    press(Keys.ESCAPE)
    topology.until(lambda: not text("dialog"), "the dialog to close")
    chosen = text("#label-1 bdi")
    press("tiyuu", Keys.ENTER, Keys.ESCAPE, "2", Keys.ENTER, Keys.ARROW_LEFT, "caijing", Keys.ENTER)
    topology.read("feedback", 4)
    said = [(one["text"], one["label"]) for one in feedback(topology)]
    assert said == [(first, "科技"), (second, chosen), (second, None), (second, "财经")]
