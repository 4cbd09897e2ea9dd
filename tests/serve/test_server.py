"""A real `streamclf serve` on a model file."""

import base64
import gzip
import http.client
import json
import re
import socket
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import jsonschema
import pytest

from streamclf import Classifier, Rule
from streamclf.model.results import model_results, read_result
from tests.deploy.files import get
from tests.support import samples
from tests.support.news import news, news_model
from tests.support.process import Process
from tests.support.topics import until

pytestmark = pytest.mark.slow

SPORT, MONEY = "足球联赛冠军球队教练", "股市基金银行利率"
COMMAND = [sys.executable, "-m", "streamclf", "serve", "news.model"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serve")
    news_model().save(folder / "news.model")
    (folder / "rules.csv").write_text("label,contains\n法务,律师函")
    return folder


@contextmanager
def serving(folder, name, **settings):
    variables = {f"STREAMCLF_{key.upper()}": str(value) for key, value in settings.items()}
    with Process([*COMMAND, "--rules", "rules.csv", "--port", "0"], folder / name, variables) as server:
        found = until(lambda: server.check_alive() or re.search(r":(\d+)/classify", server.said()), name, 200)
        server.port = int(found[1])
        yield server
        assert "Traceback" not in server.said()


@pytest.fixture(scope="module")
def server(folder):
    with serving(folder, "plain.log", max_document_mb=1, extract_seconds=6, enrich="result") as server:
        yield server


def post(server, body, path="/classify", **headers):
    if isinstance(body, dict | list):
        body, headers = json.dumps(body), {"Content-Type": "application/json"} | headers
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)) as connection:
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("POST", path, body.encode() if isinstance(body, str) else body, named)
        answer = connection.getresponse()
        return answer.status, json.load(answer)


def metric(server, name):
    return sum(
        map(float, re.findall(rf"(?m)^streamclf_serve_{name}\S* (\S+)", get(server.port, "/metrics")[1]))
    )


@pytest.mark.parametrize(
    "body",
    [
        SPORT,
        f"[快讯] {SPORT}",
        SPORT.encode("gbk") * 3,
        {"text": SPORT},
        {"content_base64": base64.b64encode(samples.pdf(SPORT)).decode()},
        samples.docx(SPORT),
        SPORT * 20_000,
    ],
    ids=["text", "bracket", "gbk", "json", "base64", "docx", "long"],
)
def test_it_takes_what_the_documents_topic_takes(server, body):
    status, result = post(server, body, "/classify?id=d1")
    assert (status, result["id"], result["label"], result["source"]) == (200, "d1", "体育", "request/0/0")


def test_a_body_may_be_compressed_or_chunked(server):
    assert post(server, gzip.compress(SPORT.encode()), Content_Encoding="gzip")[1]["label"] == "体育"
    for deflated in (zlib.compress(SPORT.encode(), wbits=bits) for bits in (15, -15)):
        assert post(server, deflated, Content_Encoding="Deflate")[1]["label"] == "体育"
    assert post(server, iter([b'{"text": "', SPORT.encode(), b'"}']))[1]["label"] == "体育"


@pytest.mark.parametrize("padding", [0, 200_000])
def test_an_array_is_answered_in_order_and_as_described(server, padding):
    file = {"id": "f", "content_base64": base64.b64encode(samples.docx(MONEY)).decode()}
    documents = [{"id": 7, "text": SPORT, "meta": {"k": "x" * padding}}, {"body": "a"}, file, "律師函", " "]
    status, answers = post(server, documents)
    assert status == 200 and answers[0]["meta"] == documents[0]["meta"]
    assert [(each.get("id"), each.get("label") or each["code"]) for each in answers] == [
        *(("7", "体育"), (None, "invalid_message"), ("f", "财经"), ("request/0/3", "法务"), (None, "no_text"))
    ]
    assert answers[3]["rule"] == {"number": 1, "phrase": "律师函"}
    described = json.loads(get(server.port, "/openapi.json")[1])
    schema = described["paths"]["/classify"]["post"]["responses"]["200"]["content"]["application/json"][
        "schema"
    ]
    validator = jsonschema.Draft202012Validator(schema | {"components": described["components"]})
    assert validator.is_valid(answers) and validator.is_valid(answers[0]) and not validator.is_valid([{}])


@pytest.mark.parametrize("kind", ["application/json", "text/plain"])
def test_an_odd_item_costs_an_array_no_other_answer(server, kind):
    status, (null, text, true, number) = post(server, json.dumps([None, SPORT, True, 12]), Content_Type=kind)
    assert (status, text["label"], number["source"]) == (200, "体育", "request/0/3")
    assert null["code"] == true["code"] == "invalid_message"


def test_json_as_programs_write_it(server):
    assert post(server, json.dumps(SPORT), Content_Type="application/json")[1]["label"] == "体育"
    assert post(server, []) == (200, [])
    assert post(server, f'\ufeff [{{"text": "{SPORT}\n", "meta": NaN}}]')[1][0]["label"] == "体育"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le"])
def test_json_in_a_wide_encoding_is_read_as_json(server, encoding):
    documents = [{"id": "a", "text": SPORT}, MONEY]
    for value in (documents, documents[0]):
        assert post(server, json.dumps(value, indent=1).encode(encoding)) == post(server, value)


def test_callers_at_once_each_get_their_own_answer(server):
    texts = [text + "律师函" * (number % 7 == 0) for number, (text, _) in enumerate(news(100, seed=5))]
    before = metric(server, "results_total")
    with ThreadPoolExecutor(16) as callers:
        answers = callers.map(lambda text: post(server, {"id": text, "text": text})[1], texts)
    classifier = Classifier(news_model(), [Rule("法务", "律师函")])
    documents = [(text, "request/0/0", {}) for text in texts]
    expected = model_results(classifier, classifier.classify(texts), documents)
    assert [read_result(json.dumps(answer).encode()) for answer in answers] == list(expected)
    assert metric(server, "results_total") - before == len(texts)


@pytest.mark.parametrize(
    ("body", "headers", "status", "code"),
    [
        (b"", {}, 422, "no_text"),
        ('{"text": "a', {}, 422, "invalid_message"),
        ('[{"text": "a"}, ', {}, 422, "invalid_message"),
        ("{'text': 'a'}", {"Content_Type": "application/json"}, 422, "invalid_message"),
        ('[{"a":' + "[" * 50_000, {}, 422, "invalid_message"),
        (samples.pdf(SPORT)[:500], {}, 422, "corrupt"),
        ("a" * (2**20 + 1), {}, 413, "too_large"),
        (["a"] * 10_001, {}, 413, "too_large"),
        (gzip.compress(bytes(50 * 2**20)), {"Content_Encoding": "gzip"}, 413, "too_large"),
        (b"not gzip", {"Content_Encoding": "gzip"}, 400, "invalid"),
        (gzip.compress(b"text")[:-9], {"Content_Encoding": "gzip"}, 400, "invalid"),
        (zlib.compress(b"text")[:-5], {"Content_Encoding": "deflate"}, 400, "invalid"),
        (zlib.compress(bytes(50 * 2**20)), {"Content_Encoding": "deflate"}, 413, "too_large"),
        *((SPORT, {"Content_Encoding": name}, 415, "invalid") for name in ("br", "zstd", "gzip, br")),
        ("text=%E7%90%83", {"Content_Type": "application/x-www-form-urlencoded"}, 415, "invalid"),
        (SPORT, {"Host": "rebound.example"}, 403, "host"),
        (SPORT, {"Origin": "http://elsewhere.example"}, 403, "cross_site"),
        (SPORT, {"Sec_Fetch_Site": "cross-site"}, 403, "cross_site"),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
def test_a_refusal_says_why(server, body, headers, status, code):
    answered, refusal = post(server, body, **headers)
    assert (answered, refusal["code"]) == (status, code) and refusal["message"]


def test_a_caller_that_leaves_does_no_harm(server):
    with socket.create_connection(("127.0.0.1", server.port)) as caller:
        caller.sendall(b"POST /classify HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\nabc")
        assert post(server, SPORT)[0] == 200
    until(lambda: 'status="400"' in get(server.port, "/metrics")[1], "the request to end")


def test_a_request_that_is_not_http_gets_400_and_no_traceback(server):
    with socket.create_connection(("127.0.0.1", server.port)) as caller:
        caller.sendall(b"hello\r\n\r\n")
        assert b" 400 " in caller.recv(100)
    assert '  File "' not in server.said()


def test_a_slow_file_holds_up_no_other_and_two_hold_up_no_text(server):
    with ThreadPoolExecutor(2) as callers:
        slow, file = [], samples.slow_pdf()
        for quick in ([samples.docx(SPORT)], [SPORT, SPORT * 20_000]):
            slow.append(callers.submit(post, server, file))
            until(lambda: metric(server, "waiting_files") == len(slow), "the file to be taken")
            assert all(post(server, body)[0] == 200 for body in quick) and not slow[0].done()
        assert [(each.result()[0], each.result()[1]["code"]) for each in slow] == [(422, "timeout")] * 2


def test_with_a_token_and_fields_of_ones_own(folder):
    with serving(
        folder, "token.log", serve_token="s3cret", console_token="other", text_fields="title,body"
    ) as server:
        assert post(server, SPORT)[0] == post(server, SPORT, Authorization="Bearer other")[0] == 401
        documents = [{"title": "今天", "body": SPORT}, MONEY]
        _, answers = post(server, documents, Authorization="Bearer s3cret", Host="classifier.internal")
        assert [answer["label"] for answer in answers] == ["体育", "财经"]
        assert [get(server.port, path)[0] for path in ("/livez", "/readyz", "/classify", "/")] == [
            200,
            200,
            405,
            404,
        ]
        described = json.loads(get(server.port, "/openapi.json")[1])
        assert {"title", "body"} <= set(described["components"]["schemas"]["Document"]["properties"])
        assert described["paths"]["/classify"]["post"]["security"]
        assert server.terminate() == 0 and "s3cret" not in server.said()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--host", "0.0.0.0", "--set", "console_token=a"], "STREAMCLF_SERVE_TOKEN"),
        (["--set", "serve_token=a", "--set", "console_token=a"], "also the console's"),
    ],
)
def test_it_does_not_start_without_a_token_of_its_own(folder, flags, cause):
    done = subprocess.run([*COMMAND, *flags], cwd=folder, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and cause in done.stderr and "Traceback" not in done.stderr
