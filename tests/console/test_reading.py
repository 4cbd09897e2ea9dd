"""Highlights, labels typed with a slip, and the figures made from heartbeats."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamclf.console.evidence import pieces, reading
from streamclf.console.labels import Labels, spellings
from streamclf.console.traffic import Traffic
from streamclf.model.explanation import Span
from streamclf.topology.settings import Settings
from streamclf.topology.status import Heartbeat
from streamclf.topology.topics import Topology
from tests.support.news import news_model


@pytest.fixture(scope="module")
def model():
    return news_model()


@given(
    st.lists(st.sampled_from(["球队", "股市", "芯片", "😀", "(", "\n"]) | st.text(max_size=5)),
    st.integers(1, 60),
)
def test_the_pieces_are_the_text(model, parts, shown):
    text = "".join(parts)
    found = reading(model, text, shown)
    assert "".join(words for words, _ in found["pieces"]) == text[:shown]
    assert all(0 <= strength <= 1 for _, strength in found["pieces"])
    assert found["cut"] == (len(text) > shown)


def test_repeats_are_marked_but_not_parts_of_other_words():
    spans = [Span(0, 3, "pin", 2.0), Span(0, 0, "卡", 1.0)]
    assert pieces("pin, shopping 卡片pin", spans) == [
        ("pin", 1),
        (", shopping ", 0),
        ("卡", 0.5),
        ("片", 0),
        ("pin", 1),
    ]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *(
            (slip, "Hot Pot")
            for slip in ["hot pot", "HOT  POT", "HotPot", "hot_pot", "Ｈｏｔ　Ｐｏｔ", "Hot Pot\u200b"]
        ),
        ("體育", "体育"),
        ("体 育", "体育"),
        ("ལུས་རྩལ།", "ལུས་རྩལ"),
        ("IT", "IT"),
        ("it", "it"),
        ("C", "C"),
        ("A-", "A-"),
        ("-1", "-1"),
        ("hot  pots", "hot pots"),
    ],
)
def test_a_slip_finds_the_label_that_exists(typed, meant):
    labels = Labels()
    for label in ("Hot Pot", "体育", "ལུས་རྩལ", "IT", "it", "C++", "A", "1"):
        labels.used(label)
    assert labels.meant(typed) == meant


@pytest.mark.parametrize(
    ("label", "keys"),
    [
        *{"地理学": "DiLiXue", "银行": "YinHang", "音乐": "YinYue", "会计": "KuaiJi"}.items(),
        *{"房地产": "FangDiChan", "5G 网络 > 运营": "5G WangLuo > YunYing", "card_fee": "card_fee"}.items(),
    ],
)
def test_a_label_is_spelled_as_it_is_read(label, keys):
    assert spellings(label)[0] == keys


@given(st.text(min_size=1, max_size=12) | st.text("行长ａ ཀ😀", min_size=1))
def test_any_label_has_a_few_latin_spellings(label):
    assert 0 < len(spellings(label)) <= 12 and all(map(str.isascii, spellings(label)))


def test_rates_and_drift_come_from_heartbeats_across_a_restart(embedded_broker):
    traffic = Traffic(Topology(Settings(brokers=embedded_broker)))

    def beat(instance, second, results, uncertain):
        fields = {"role": "worker", "state": "running", "detail": None, "http": "", "instance": instance}
        when = datetime.fromtimestamp(second, UTC)
        traffic.take(Heartbeat(**fields, time=when, results=results, uncertain=uncertain))

    # One worker has counted for days. The other starts again under its old name halfway.
    for second in range(601):
        beat("old", second, {"a": 10**6 + 10 * second}, 5000 + second)
        beat(
            "new",
            second,
            {"a": 0} if second < 299 else {"b": 10 * (second - 299)},
            max(0, 5 * (second - 299)),
        )
    beat("new", 601, {}, 0)
    found = traffic.summary(602)
    assert found["rate"] == 20
    assert found["earlier"] == {"labels": {"a": 2990}, "total": 2990, "review": pytest.approx(0.1)}
    assert found["recent"] == {"labels": {"a": 3010, "b": 3010}, "total": 6020, "review": pytest.approx(0.3)}
    assert [found["series"][at]["rate"] for at in (1, -1)] == [10, 20]


def test_a_long_text_is_explained_by_what_decided_all_of_it(model):
    found = reading(model, "球队教练。" + "无关" * 30_000 + "央行利率股市基金债券汇率")
    assert found["scores"][0]["label"] == "财经"
    assert found["evidence"]
    assert all(span["text"] in "央行利率股市基金债券汇率" for span in found["evidence"])
