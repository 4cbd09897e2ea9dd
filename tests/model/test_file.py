import gzip
import hashlib
import json
import resource
import struct
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamclf import Model
from streamclf.errors import ModelError
from streamclf.model.file import MAGIC, decode, encode
from tests.support import twins
from tests.support.news import news_model

HERE = Path(__file__).parent
TEXTS = ["足球联赛", twins.AWKWARD, "", "股市 abc"]


@cache
def good():
    return news_model().to_bytes()


def sealed(content):
    """A file whose checksum is right, whatever it holds."""
    return MAGIC + struct.pack("<I", 1) + hashlib.sha256(content).digest() + content


def refused_or_safe(data):
    try:
        model = Model.from_bytes(data)
    except ModelError as error:
        assert "model" in str(error)
        return
    out = model.classify(TEXTS)
    assert out.top.min() >= -1 and out.top.max() < len(model.labels)
    with np.errstate(all="ignore"):
        model.explain(TEXTS[0] + TEXTS[1])


def test_a_model_of_format_1_still_gives_its_answers():
    """The file was trained on model-written texts. Never regenerate it: users have files like it."""
    model = Model.from_bytes(gzip.decompress((HERE / "format_1.model.gz").read_bytes()))
    recorded = json.loads((HERE / "format_1.json").read_text("utf-8"))
    out = model.classify(recorded["texts"])
    assert (model.version, out.labels) == (recorded["version"], recorded["labels"])
    assert out.confidence == pytest.approx(recorded["confidence"], abs=1e-4)
    assert (out.review.tolist(), out.human.tolist()) == (recorded["review"], recorded["human"])


def test_save_and_load(tmp_path):
    model = Model.from_bytes(good())
    model.save(tmp_path / "新闻.model")
    loaded = Model.load(str(tmp_path / "新闻.model"))
    assert (loaded.to_bytes(), loaded.recipe, loaded.examples) == (good(), "default", 90)
    assert loaded.version == hashlib.sha256(good()[52:]).hexdigest()[:12]
    assert [path.name for path in tmp_path.iterdir()] == ["新闻.model"]


def test_a_failed_save_keeps_the_old_file(tmp_path):
    (path := tmp_path / "model").write_bytes(b"old")
    model, limits = Model.from_bytes(good()), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(good()) // 2, limits[1]))
    try:
        with pytest.raises(ModelError, match="cannot save"):
            model.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"old"


def test_each_refusal_names_its_cause(tmp_path):
    deep = b'{"features":' + b'{"a":' * 100_000
    for data, cause in (
        (b"", "not a streamclf model"),
        (b'{"text": "a corpus"}', "not a streamclf model"),
        (good()[:30], "cut short"),
        (good()[:-1], "checksum"),
        (good()[:16] + struct.pack("<I", 3) + good()[20:], "format 3.*upgrade"),
        (sealed(struct.pack("<I", len(deep)) + deep), "damaged"),
    ):
        (path := tmp_path / "broken.model").write_bytes(data)
        with pytest.raises(ModelError, match=rf"broken\.model: .*{cause}"):
            Model.load(path)
    with pytest.raises(ModelError, match="No such file"):
        Model.load(tmp_path / "absent")


@given(st.data())
def test_any_changed_byte_is_noticed(data):
    changed = bytearray(good())
    changed[data.draw(st.integers(0, 60) | st.integers(0, len(changed) - 1))] ^= data.draw(
        st.integers(1, 255)
    )
    with pytest.raises(ModelError):
        Model.from_bytes(changed)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("memory_labels", 3),
        ("memory_labels", -1),
        ("fold_from", 0x110000),
        ("fold_to", 0x110000),
        ("fold_sizes", 5),
        ("kinds", 8),
        ("kind_starts", 0x110000),
        ("keys", 0),
        ("scales", np.nan),
        ("bias", np.inf),
    ],
)
def test_values_outside_their_range_are_refused(name, value):
    _, header, arrays = decode(good())
    arrays[name][-1] = value
    with pytest.raises(ModelError, match=f"damaged: {name}"):
        Model.from_bytes(encode(header, arrays))


@settings(max_examples=300)
@given(st.data())
def test_forged_arrays_are_refused_or_harmless(data):
    _, header, arrays = decode(good())
    name = data.draw(st.sampled_from(sorted(arrays)))
    array = arrays.pop(name)
    change = data.draw(st.sampled_from(["drop", "cut", "retype", "reshape", "poke", "fill"]))
    if change in ("poke", "fill"):
        raw = array.reshape(-1).view(np.uint8)
        where = data.draw(st.integers(0, len(raw) - 1)) if change == "poke" else slice(None)
        raw[where] = data.draw(st.sampled_from([0, 1, 4, 0x7E, 0x80, 0xFE, 0xFF]))
    elif change == "cut":
        array = array[: data.draw(st.integers(0, len(array)))]
    elif change == "retype":
        array = np.zeros(array.shape, data.draw(st.sampled_from(["i8", "u1", "f2", "f8", "?"])))
    elif change == "reshape":
        array = array[None]
    refused_or_safe(encode(header, arrays if change == "drop" else arrays | {name: array}))


@settings(max_examples=300)
@given(st.data())
def test_forged_headers_are_refused_or_harmless(data):
    content = bytearray(good()[52:])
    size = struct.unpack_from("<I", content)[0]
    if data.draw(st.booleans()):
        content[data.draw(st.integers(0, size + 900))] = data.draw(st.sampled_from(b'\0\xff019-"[{e'))
    else:
        header = json.loads(content[4 : 4 + size])
        table = data.draw(st.sampled_from([header, header["features"], header["calibration"]]))
        values = [None, True, False, 0, -1, 1e12, 1e300, "", "raw", "knn", [], ["a", "a"], ["a", "b"], {}]
        table[data.draw(st.sampled_from(sorted(table)))] = data.draw(st.sampled_from(values))
        text = json.dumps(header).encode()
        content[: 4 + size] = struct.pack("<I", len(text)) + text
    refused_or_safe(sealed(bytes(content)))
