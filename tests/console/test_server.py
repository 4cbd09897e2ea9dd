"""What a console answers without a broker, and to whom. It listens on loopback only."""

import json

import pytest

from streamclf.console.guard import Guard
from streamclf.errors import SettingsError
from streamclf.topology.settings import Settings
from tests.console.pages import Console
from tests.support.ports import free_ports
from tests.support.process import Service

TOKEN = "a-long-random-token"
SIGNED = {"Authorization": f"Bearer {TOKEN}"}
JSON = SIGNED | {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    settings = {"console_port": 0, "console_token": TOKEN, "console_names": "Labels.test"}
    settings |= {"brokers": f"127.0.0.1:{free_ports(1)[0]}", "max_document_mb": 0.01}
    with Service("console", tmp_path_factory.mktemp("console") / "log", **settings) as process:
        yield Console(process)
        assert TOKEN not in process.said()
        assert "Traceback" not in process.said()
        assert "unexpected" not in process.said()


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.7", "labels.test"])
@pytest.mark.parametrize("token", [None, " \n"])
def test_beyond_loopback_it_will_not_start_without_a_token(host, token):
    # A guard alone opens no socket.
    with pytest.raises(SettingsError, match="needs a token"):
        Guard(Settings(console_host=host, console_token=token))


@pytest.mark.parametrize("given", [None, "", "Bearer", "Bearer wrong", TOKEN, f"Bearer {TOKEN}x", "Bearer é"])
def test_calls_need_the_token(console, given):
    headers = {} if given is None else {"Authorization": given}
    for method, path in [("GET", "/api/state"), ("POST", "/api/move"), ("GET", "/api/state?token=" + TOKEN)]:
        assert console.request(method, path, headers=headers).status == 401


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((known, 200) for known in ["localhost:9", "LOCALHOST.", "127.0.0.1", "[::1]:80", "labels.test"]),
        *((foreign, 403) for foreign in ["other.test", "localhost.other.test", "127.0.0.1.other.test", ""]),
        *((foreign, 403) for foreign in ["192.0.2.7", "other.test@localhost", "localhost:80:other.test"]),
    ],
)
def test_only_known_hosts_are_answered(console, host, status):
    for path in ("/", "/static/app.js", "/api/state"):
        assert console.request("GET", path, headers=SIGNED | {"Host": host}).status == status


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_sites_may_link_to_it_and_no_more(console, headers):
    assert console.request("GET", "/", headers=headers).status == 200
    assert console.request("GET", "/api/state", headers=SIGNED | headers).status == 403
    assert console.request("POST", "/api/classify", '{"text": "a"}', JSON | headers).status == 403


def test_what_a_form_can_post_is_refused(console):
    for kind in ({}, {"Content-Type": "text/plain"}, {"Content-Type": "multipart/form-data"}):
        assert console.request("POST", "/api/classify", '{"text": "a"}', SIGNED | kind).status == 415
    own = JSON | {"Origin": console.url}
    assert console.request("POST", "/api/classify", '{"text": "a"}', own).status == 200


def test_probes_need_no_token_or_host_and_tell_nothing(console):
    answers = [
        console.request("GET", path, headers={"Host": "pod"}) for path in ("/livez", "/readyz", "/metrics")
    ]
    assert [answer.status for answer in answers] == [200, 503, 200]
    assert answers[1].body in (b"cannot reach Kafka\n", b"connecting to Kafka\n")
    assert b"streamclf_ready 0.0" in answers[2].body


def test_every_answer_forbids_foreign_and_inline_code(console):
    for path in ("/", "/static/app.js", "/api/state", "/static/../server.py"):
        answer = console.request("GET", path)
        assert "default-src 'none'; script-src 'self';" in answer.headers["Content-Security-Policy"]
    assert answer.status == 404


@pytest.mark.parametrize(
    ("path", "body", "status", "code"),
    [
        ("extract", b"a" * 10_486, 413, "too_large"),
        ("extract", [b"a" * 6000] * 2, 413, "too_large"),
        ("extract", b"", 422, "no_text"),
        ("classify", json.dumps({"text": "a" * 10_486}), 413, "too_large"),
        ("classify", '{"text": " "}', 422, "no_text"),
        ("classify", '{"text": "\\ud800"}', 400, "invalid"),
        ("classify", "[" * 5000, 400, "invalid"),
        ("label", '{"annotator": "a", "label": " ", "sources": ["t/0/0"]}', 400, "invalid"),
        ("label", '{"annotator": "a", "label": "b", "sources": ["t/0/0"]}', 503, "broker"),
        ("replay", '{"sources": []}', 400, "invalid"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_requests_get_a_reason(console, path, body, status, code):
    answer = console.request("POST", f"/api/{path}", body, JSON)
    assert (answer.status, json.loads(answer.body)["code"]) == (status, code)


def test_both_languages_have_the_same_words(console, visit):
    outline = """async (file) => {
        const size = (value, path) => typeof value === "string" || path === ".sentences" || value.length;
        const walk = (value, path) =>
            value.constructor === Object
                ? Object.entries(value).flatMap(([name, part]) => walk(part, `${path}.${name}`))
                : [`${path} ${typeof value} ${size(value, path)}`];
        return walk((await import(`/static/words/${file}.js`)).default, "");
    }"""
    page = visit(console)
    english, chinese = (page.evaluate(outline, file) for file in ("en", "zh"))
    assert len(english) > 100
    assert english == chinese
