import re
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamclf import Classifier, Rule
from streamclf.corpus.rules import RuleMatch
from streamclf.errors import RuleError
from streamclf.model.results import model_results
from streamclf.model.rules import RuleMatcher
from streamclf.text.folding import current_folding
from tests.support.news import news, news_model

LAWYER = "ཁྲིམས་རྩོད་པ"


@pytest.fixture(scope="module")
def model():
    return news_model()


@pytest.mark.parametrize(
    ("phrase", "found_in", "not_in"),
    [
        ("律师函", ["收到律師函了", "律师\n函", "律\u200d师函"], ["律师，函", "律师"]),
        ("律師", ["请律师"], ["法律"]),
        ("sue", ["I SUE.", "要sue你", "Ｓｕｅ", "sue's"], ["issue", "sued", "su e"]),
        ("refund*", ["Refunded", "a refund", "REFUND了"], ["nonrefundable", "refun"]),
        ("class action", ["class  action", "Class\r\nAction!"], ["classaction", "subclass action"]),
        ("lawyer's letter", ["lawyer’s letter"], ["lawyers letter"]),
        ("12315", ["打12315", "１２３１５", "tel12315"], ["8123150"]),
        ("iphone 15", ["iPhone15"], ["iPhone 150"]),
        ("café", ["CAFE\u0301"], ["cafe"]),
        ("straße", ["STRASSE"], ["strase"]),
        ("office", ["o\ufb03ce", "of\u00adfice"], ["officer"]),
        ("c++", ["C++ job"], ["c+", "abc++"]),
        (r"\*ST", ["*ST康美"], ["ST康美", "first"]),
        ("😡", ["好😡"], ["好"]),
        ("변호사", ["변호사가"], ["변호"]),
        ("ทนาย", ["ฉันมีทนายความ"], ["ฉัน"]),
        (f"{LAWYER}།", [f"ང་{LAWYER}་ཡིན", f"{LAWYER}འི་ཡི་གེ", f"{LAWYER}ས་", LAWYER], [f"{LAWYER}ད་"]),
        ("ཆུ་", ["ཆུ།", "ཆུའི་"], ["ཆུང་", "མཆུ་"]),
        ("ལ", ["ང་ལ་"], ["ལས་ཀ", "ལམ་"]),
        ("ནམ་མཁའ", ["ནམ་མཁའི་", "ནམ་མཁར་", "ནམ་མཁའ།"], ["ནམ་མཁན་"]),
        ("ས་ཁྲིམ", ["ས་ཁྲིམ་"], ["ས་ཁྲིམས་"]),
    ],
)
def test_what_a_phrase_matches(model, phrase, found_in, not_in):
    out = Classifier(model, [Rule("x", phrase)]).classify([*found_in, *not_in])
    assert out.rule == [RuleMatch(1, phrase)] * len(found_in) + [None] * len(not_in)


def test_a_person_beats_a_rule_and_the_first_rule_beats_the_model(model):
    taught, label = news(30)[0]
    rules = [Rule("法务", "律师函|起诉", unless="演习"), Rule("財經", ["起诉", "欠款"]), Rule("其他", taught)]
    classifier = Classifier(model, rules)
    texts = ["欠款起诉律师函", "起诉演习", "足球联赛冠军", taught, "律师函" + "啊" * 1_100_000 + "演习"]
    out = classifier.classify(iter(texts))
    assert out.labels[:4] == ["法务", "财经", "体育", label]
    assert classifier.labels == [*model.labels, "法务", "其他"]
    assert out.rule == [RuleMatch(1, "律师函"), RuleMatch(2, "起诉"), None, None, None]
    ruled, *others = model_results(classifier, out, [("id", "source", {})] * len(texts))
    assert [each.by for each in (ruled, *others)] == ["rule", "rule", "model", "human", "model"]
    assert (ruled.confidence, ruled.scores, ruled.review, ruled.review_reason) == (
        1,
        {"法务": 1},
        False,
        None,
    )
    assert classifier.classify([taught], memory=False).labels == ["其他"]
    assert classifier.classify([]).labels == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("", "a"), "needs a label"),
        (("a", " | "), "no phrase"),
        (("a", "*"), "nothing to look for"),
        (("a", "b", "\u200b"), "nothing to look for"),
        (("a", "律师*函"), "before its end"),
        (("a", "b" * 201), "over 200"),
        (("a", "b|c", "c"), "under both"),
    ],
)
def test_a_bad_rule_says_why(arguments, cause):
    with pytest.raises(RuleError, match=cause):
        Rule(*arguments)


def units(text):
    """The plain twin, for the alphabet below: words, numbers, syllables and single other characters."""
    folded = unicodedata.normalize("NFKD", text).casefold().replace("師", "师").replace("\u200d", "")
    return re.findall(r"[a-z]+|[0-9]+|[ཀག]+|[^\s་]", folded)


def holds(text, phrase):
    have, (*whole, last) = units(text), units(phrase.rstrip("*"))
    return any(
        have[end - len(whole) : end] == whole
        and (have[end].startswith(last) if phrase.endswith("*") else have[end] == last)
        for end in range(len(whole), len(have))
    )


ALPHABET = "afiＡ\ufb011２师師函,… \n\u200dཀག་"
PHRASES = st.builds(
    lambda stem, star: stem.strip() + star,
    st.text(ALPHABET.replace("\n", ""), min_size=1, max_size=3).filter(units),
    st.sampled_from(["", "", "*"]),
)
RULES = st.tuples(st.lists(PHRASES, min_size=1, max_size=3), st.lists(PHRASES, max_size=1)).filter(
    lambda rule: not set(rule[0]) & set(rule[1])
)


@settings(max_examples=200)
@given(
    st.lists(RULES, min_size=1, max_size=6), st.lists(st.text(ALPHABET, max_size=20)), st.integers(1015, 1025)
)
def test_the_compiled_scan_agrees_with_a_plain_one(rules, texts, padding):
    # The padding puts a text across the edge between two blocks.
    texts = [*texts, *("啊" * padding + text for text in texts[:2])]
    matcher = RuleMatcher([Rule("x", *rule) for rule in rules], current_folding())

    def plain(text):
        found = (
            RuleMatch(number, phrase)
            for number, (contains, unless) in enumerate(rules, 1)
            for phrase in contains
            if holds(text, phrase) and not any(holds(text, barred) for barred in unless)
        )
        return next(found, None)

    assert [[*matcher.matches, None][index] for index in matcher.match(texts)] == list(map(plain, texts))
