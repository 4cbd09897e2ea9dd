"""What a console answers without a broker, and to whom. It listens on loopback only."""

import ast
import inspect
import json
import re
from typing import get_args

import pytest

from streamclf.console.calls.dead_letters import DeadLetterCalls
from streamclf.console.calls.labels import LabelCalls
from streamclf.console.calls.models import ModelCalls
from streamclf.console.calls.review import ReviewCalls
from streamclf.console.calls.subjects import SubjectCalls
from streamclf.console.guard import Guard
from streamclf.errors import Reason, SettingsError
from streamclf.learning.gate import harms
from streamclf.topology.settings import Settings
from tests.console.pages import Console
from tests.support.paths import ROOT
from tests.support.ports import free_ports
from tests.support.process import Service

TOKEN, ANNOTATORS = "a-long-random-token", "the-annotators-own"
SIGNED = {"Authorization": f"Bearer {TOKEN}"}
JSON = SIGNED | {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    settings = {"console_port": 0, "console_token": TOKEN, "console_names": "Labels.test"}
    settings |= {
        "brokers": f"127.0.0.1:{free_ports(1)[0]}",
        "max_document_mb": 0.01,
        "annotator_token": ANNOTATORS,
    }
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
        ("extract", b"a" * 10_486, 413, "over_limit"),
        ("extract", [b"a" * 6000] * 2, 413, "over_limit"),
        ("extract", b"", 422, "no_text"),
        ("classify", json.dumps({"text": "a" * 10_486}), 413, "over_limit"),
        ("classify", '{"text": " "}', 422, "no_text"),
        ("classify", '{"text": "\\ud800"}', 400, "invalid"),
        ("classify", "[" * 5000, 400, "invalid"),
        ("label", '{"annotator": "a", "label": " ", "sources": ["t/0/0"]}', 400, "invalid"),
        ("close-letters", '{"action": "replay", "sources": []}', 400, "invalid"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_requests_get_a_reason(console, path, body, status, code):
    answer = console.request("POST", f"/api/{path}", body, JSON)
    assert (answer.status, json.loads(answer.body)["code"]) == (status, code)


def test_a_save_is_refused_at_once_while_kafka_is_away(console):
    body = '{"annotator": "a", "label": "b", "sources": ["t/0/0"]}'
    answer = console.request("POST", "/api/label", body, JSON)
    assert answer.status == 503 and json.loads(answer.body)["code"] in ("connecting", "unreachable")


def test_the_annotators_token_gives_review_and_try_and_no_more(console):
    calls = {
        name.replace("_", "-")
        for kind in (ReviewCalls, ModelCalls, LabelCalls, SubjectCalls, DeadLetterCalls)
        for name in vars(kind)
        if not name.startswith("_") and name != "close"
    }

    def let_in(token):
        headers = JSON | {"Authorization": f"Bearer {token}"}
        answers = {
            name: {
                console.request(method, f"/api/{name}", "{}", headers).status for method in ("GET", "POST")
            }
            for name in calls
        }
        assert not any({401, 404, 500} & statuses for statuses in answers.values())
        return {name for name, statuses in answers.items() if 403 not in statuses}

    assert let_in(TOKEN) == calls
    review = {"next", "document", "label", "undo", "skip", "unskip", "own-feedback"}
    assert let_in(ANNOTATORS) == review | {"state", "classify", "extract", "correct"}


@pytest.mark.parametrize("token", [None, "same"])
def test_the_annotators_token_needs_another_beside_it(token):
    with pytest.raises(SettingsError, match="limits nobody"):
        Guard(Settings(console_token=token, annotator_token="same"))


def test_both_languages_have_the_same_words(console, visit):
    outline = """async (file) => {
        const walk = (value, path) =>
            value.constructor === Object
                ? Object.entries(value).flatMap(([name, part]) => walk(part, `${path}.${name}`))
                : [`${path} ${typeof value} ${typeof value === "string" || value.length}`];
        const {advice, sentences, ...words} = (await import(`/static/words/${file}.js`)).default;
        return walk(words, "").sort();
    }"""
    page = visit(console)
    english, chinese = (page.evaluate(outline, file) for file in ("en", "zh"))
    assert len(english) > 100
    assert english == chinese


def codes_in_the_source():
    """(code, the names of its values) for each place that gives an error a code."""
    yield from ((reason, []) for reason in get_args(Reason))
    for path in (ROOT / "streamclf").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            match node:
                case ast.Assign([ast.Name("code")], ast.Constant(str(code))):
                    yield code, []
                case ast.Call(ast.Name("refusal"), [ast.Constant(int()), ast.Constant(code), *_]):
                    yield from [(code, [])] * ("serve" not in path.parts)
                case ast.Call(keywords=keywords):
                    given = {keyword.arg: keyword.value for keyword in keywords}
                    if isinstance(code := given.pop("code", None), ast.Constant):
                        yield code.value, list(given)


def test_every_code_has_its_chinese(console, visit):
    explain = """async ([code, names]) => {
        const {explained, t} = await import("/static/parts/language.js");
        const values = Object.fromEntries(names.map((name) => [name, 7]));
        return code in t.errors ? explained({code, values, message: "English"}) : ["none", "none"];
    }"""
    page, codes = visit(console, locale="zh-CN"), list(codes_in_the_source())
    assert {"over_limit", "unreachable", "operators_only", "broker"} < dict(codes).keys()
    for code in codes:
        for words in page.evaluate(explain, code):
            assert re.search("[一-鿿]", words) and not re.search("undefined|NaN", words), code


def test_every_harm_that_the_gate_names_has_its_chinese(console, visit):
    sentences = [
        "".join(part.value if isinstance(part, ast.Constant) else "7" for part in node.values)
        for node in ast.walk(ast.parse(inspect.getsource(harms.judge)))
        if isinstance(node, ast.JoinedStr) and len(node.values) > 2
    ]
    translate = "async (said) => (await import('/static/parts/language.js')).translated(said).filter(Boolean)"
    page = visit(console, locale="zh-CN")
    assert len(sentences) > 6
    for sentence in sentences:
        [chinese] = page.evaluate(translate, sentence.removeprefix("; "))
        assert isinstance(chinese, str) and not re.search("[a-z]", chinese), sentence
