import base64
import gzip
import random
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamclf import ExtractionError, extract
from streamclf.documents import Extractor, Limits
from tests.support import samples
from tests.support.samples import FORMATS

TEXT = "今年以来，全市各级部门认真落实防汛责任。\n" * 20


def refusal(data, extract=extract):
    with pytest.raises(ExtractionError) as caught:
        extract(data)
    return caught.value.reason, str(caught.value)


def locked(archive):
    at = archive.rindex(b"PK\1\2") + 8
    return archive[:at] + b"\1" + archive[at + 1 :]


REFUSED = [
    (b"\0\0\0\x18ftypheic", "unsupported", "HEIF"),
    (gzip.compress(b"text", mtime=0), "unsupported", "gzip"),
    (b"\0\0\0\0\x07\x0chello", "unsupported", "Schema Registry"),
    (b"\0" + struct.pack(">I", 100_001) + b'{"text": "x"}', "unsupported", "Schema Registry"),
    (b"\n\x02d1\x12\x0bhello world", "unsupported", "Protobuf"),
    (b"\n\x24" + b"a" * 36 + b"\x12\x50" + b"b" * 80, "unsupported", "Protobuf"),
    (b"\x08\x2a", "unsupported", "Protobuf"),
    (b"\x82\xa2id\xa2d1\xa4text\xabhello world", "unsupported", "MessagePack"),
    (base64.b64encode(samples.pdf("x")), "unsupported", "Base64"),
    (b"some words " * 40 + b"\0 and more", "unsupported", "binary"),
    (samples.archive({"xl/workbook.xml": "", "_rels/.rels": ""}), "corrupt", "workbook"),
    (samples.archive({"ppt/presentation.xml": ""}), "corrupt", "XML"),
    (samples.archive({"a.txt": "text"}), "unsupported", "zip"),
    (samples.compound({"Workbook": b""}), "no_text", "no text"),
    (samples.odt_of("", "drawing"), "unsupported", "drawing"),
    (b'<?xml version="1.0"?><svg/>', "unsupported", "SVG"),
    (b'[{"text": "whole"}]', "unsupported", "JSON"),
    (b'\xef\xbb\xbf {"id": "d1", "text": "cut of', "invalid_message", "cut off"),
    ('{"id": "d1", "text": "今年以来，全市'.encode("gbk"), "invalid_message", "cut off"),
    (TEXT.encode()[:-3], "corrupt", "cut off"),
    (TEXT.encode("gbk")[:-2], "corrupt", "cut off"),
    (samples.doc(TEXT, encrypted=True), "encrypted", "password"),
    (samples.compound({"EncryptedPackage": b"", "EncryptionInfo": b""}), "encrypted", "password"),
    (samples.odt_of("", **{"META-INF/manifest.xml": "<encryption-data/>"}), "encrypted", "password"),
    (locked(samples.archive({"word/document.xml": "x"})), "encrypted", "password"),
    (samples.pdf(" "), "no_text", "no text"),
    (samples.docx_of("<w:sdt>" * 5000), "too_large", "depth"),
    (b"<div>" * 5000 + b"deep", "too_large", "nested"),
]


@pytest.mark.parametrize(("data", "reason", "says"), REFUSED, ids=[says for _, _, says in REFUSED])
def test_a_refusal_names_its_cause(data, reason, says):
    given_reason, message = refusal(data)
    assert given_reason == reason
    assert says in message


@pytest.mark.parametrize("data", [b"", b" \r\n\t", "\u3000".encode(), b"\xef\xbb\xbf", " ".encode("utf-16")])
def test_blank_text(data):
    assert refusal(data)[0] == "no_text"


@pytest.mark.parametrize("name", FORMATS)
def test_blank_file(name):
    assert refusal(FORMATS[name](" "))[0] == "no_text"


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("share", [0.1, 0.15, 0.3, 0.5, 0.7, 0.9])
def test_a_cut_off_file_is_corrupt(name, share):
    data = FORMATS[name](TEXT)
    assert refusal(data[: int(len(data) * share)])[0] == "corrupt"


@pytest.mark.parametrize("size", [32, 64, 300, 5000])
def test_random_bytes_are_never_text(size):
    chance = random.Random(size)
    assert {refusal(chance.randbytes(size))[0] for _ in range(300)} <= {"unsupported", "corrupt"}


@pytest.mark.parametrize("name", FORMATS)
@given(st.lists(st.tuples(st.floats(0, 1, exclude_max=True), st.integers(0, 255)), min_size=1, max_size=8))
def test_a_damaged_file_gives_text_or_a_reason(name, damage):
    data = bytearray(FORMATS[name](TEXT))
    for place, byte in damage:
        data[int(place * len(data))] = byte
    try:
        assert extract(data).strip()
    except ExtractionError as error:
        assert error.reason in ("corrupt", "unsupported", "no_text", "encrypted", "too_large")


@pytest.mark.parametrize(
    ("limits", "data", "says"),
    [
        (Limits(max_bytes=100), b"x" * 101, "101 bytes"),
        (Limits(unpacked_bytes=2**20), samples.bomb(2), "unpacked"),
        (Limits(text_bytes=100), samples.docx(TEXT), "text"),
        (Limits(memory_bytes=200 * 2**20), samples.bomb(30), "memory"),
    ],
    ids=["size", "unpacked", "text", "memory"],
)
def test_over_a_limit(limits, data, says):
    with Extractor(limits) as extractor:
        reason, message = refusal(data, extractor.extract)
        assert reason == "too_large"
        assert says in message
        assert extractor.extract(b"<p>next") == "next"


def test_a_member_that_lies_about_its_size_is_not_unpacked():
    data = samples.bomb(100)
    at = data.rindex(b"PK\1\2") + 24
    with Extractor(Limits(memory_bytes=100 * 2**20)) as extractor:
        assert refusal(data[:at] + struct.pack("<I", 50) + data[at + 4 :], extractor.extract)[0] == "corrupt"
