import json
import subprocess
import sys

from tests.support import samples


def extract(*arguments, piped=b""):
    return subprocess.run(
        [sys.executable, "-m", "streamclf", "extract", *arguments], input=piped, capture_output=True
    )


def test_a_file_is_known_by_its_content(tmp_path):
    (tmp_path / "a.pdf").write_bytes(samples.docx("第一行\n第二行"))
    assert extract(tmp_path / "a.pdf").stdout.decode() == "第一行\n第二行\n"


def test_json_from_a_pipe():
    assert json.loads(extract("-", "--json", piped=samples.rtf("正文")).stdout) == {
        "file": "stdin",
        "text": "正文",
    }


def test_a_refusal_gives_its_reason():
    done = extract("-", "--json", piped=samples.doc("x", encrypted=True))
    assert (done.returncode, json.loads(done.stdout)["reason"]) == (1, "encrypted")
    assert done.stderr.startswith(b"error: stdin: encrypted:")


def test_a_missing_file(tmp_path):
    assert (
        extract(tmp_path / "gone").stderr.decode() == f"error: {tmp_path}/gone: No such file or directory\n"
    )


def test_text_in_an_unknown_encoding_points_to_the_flag():
    text = "Центральный банк снизил ставку"
    assert b"--encoding" in extract("-", piped=text.encode("cp866")).stderr
    assert extract("-", "--encoding", "cp866", piped=text.encode("cp866")).stdout.decode() == f"{text}\n"
