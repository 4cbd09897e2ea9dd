import sys
from collections import Counter

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from streamclf.learning.counting import TermCounter
from streamclf.text.features import CHUNK, LONGEST_TEXT, Features, text_hashes
from streamclf.text.folding import current_folding
from tests.support import twins

SPECS = [
    Features(),
    Features(units=False, grams=False, punctuation=False),
    Features(pairs=False, grams=False, cut=True),
]


def counted(texts, features=SPECS[0]):
    counter = TermCounter(current_folding(), features)
    counter.add(texts)
    counts, keys = counter.finish()
    rows = [
        Counter(dict(zip(keys[row.indices].tolist(), row.data.tolist(), strict=True)))
        for row in counts.matrix
    ]
    return rows, counts.totals.tolist()


@pytest.mark.parametrize("features", SPECS)
@given(texts=st.lists(twins.texts, min_size=1, max_size=8))
@example(texts=["㎭" * 50, "⑽" * 50, "㌀" * 50, "ﬃ" * 50, "", "a"])
def test_counting_matches_its_twin(features, texts):
    expected = [twins.keys(text, features) for text in texts]
    assert counted(texts, features) == (expected, [keys.total() for keys in expected])


def test_a_batch_of_many_chunks_and_a_growing_vocabulary():
    texts = [f"term{i} 第{chr(0x4E00 + i)}章 " * 3 for i in range(CHUNK // 10)]
    assert counted(texts)[0] == [twins.keys(text, Features()) for text in texts]


def test_units():
    units = [unit for unit, _ in twins.units("iPhone 15發布！བོད་སྐད། x𠀀y", Features())]
    assert units == ["iphone", "15", "发", "布", "!", "བོད", "སྐད", "།", "x", "𠀀", "y"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("體育新聞", "体育新闻"),
        ("ＡＢＣ１２３", "abc123"),
        ("Straße", "STRASSE"),
        ("caf\u00e9s", "cafe\u0301s"),
        ("\u304c", "\u304b\u3099"),
        ("𝐁𝐨𝐥𝐝", "bold"),
        ("⼈⼤", "人大"),
        ("soft\u00adware\ufeff", "software"),
        ("བོད་སྐད", "བོད སྐད"),
        ("ཀ\u0f73", "ཀ\u0f71\u0f72"),
        ("新\n闻", "新闻"),
    ],
)
def test_forms_of_one_text_have_the_same_features(one, other):
    (first, second), _ = counted([one, other])
    assert first == second


def test_accents_and_order_matter():
    rows, _ = counted(["m\u00e1", "ma", "上海", "海上"])
    assert rows[0] != rows[1] and rows[2] != rows[3]


def test_a_10_mb_word_is_read_up_to_the_limit():
    (row,), (total,) = counted(["a" * 10_000_000])
    assert total == (LONGEST_TEXT - 1) + 1 + 2  # 4-grams, the word, its two edges
    assert max(row.values()) == 65535


@given(st.lists(twins.texts, max_size=8))
def test_the_text_hash_matches_its_twin(texts):
    assert text_hashes(texts).tolist() == [twins.text_hash(text) for text in texts]


def test_the_text_hash_ignores_just_what_strip_removes():
    characters = list(map(chr, range(sys.maxunicode + 1)))
    same = text_hashes([f"{character}a" for character in characters]) == text_hashes(["a"])
    assert same.tolist() == [character.isspace() for character in characters]
