"""The compiled word tokenizers, against jieba itself and against plain Python twins."""

import gzip
import json
import math
from functools import cache
from itertools import accumulate, islice, pairwise

import jieba
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamclf.text.folding import current_folding
from tests.support.needs import shared
from tests.support.recipes import tokenizer

NAMES = ("jieba", "reverse", "bidirectional", "tibetan")
HAN = "研究生命起源的和尚未结婚南京市长江大桥他来到了网易杭大厦有意见分歧乒乓球拍卖完丂龥"
plain = cache(tokenizer)


def fold(text):
    return text.translate(_translation())


_translation = cache(lambda: current_folding().translation())


@cache
def real_jieba():
    """jieba on its own dictionary, folded as ours is, and without its cache file."""
    real = jieba.Tokenizer()
    with real.get_dict_file() as lines:
        for word, count, _ in map(str.split, fold(lines.read().decode()).splitlines()):
            for end in range(1, len(word)):
                real.FREQ.setdefault(word[:end], 0)
            real.FREQ[word] = real.FREQ.get(word, 0) + int(count)
            real.total += int(count)
    real.initialized = True
    return real


def jieba_words(text):
    return [word for word in real_jieba().cut(fold(text)) if any(map(str.isalnum, word))]


@given(st.text(HAN + "abC19.%+#-_& ，。\n電腦", max_size=60))
def test_jieba_words_are_those_of_jieba(text):
    assert plain("jieba")(text) == jieba_words(text)


def test_jieba_words_are_those_of_jieba_on_real_titles():
    with gzip.open(shared("corpora/products/train.jsonl.gz"), "rt", encoding="utf-8") as lines:
        texts = [json.loads(line)["text"] for line in islice(lines, 3000)]
    # Other scripts' letters stay together here, where jieba would part them.
    texts = [text for text in texts if all(c.isascii() or "一" <= c <= "龥" or c in "（）" for c in text)]
    assert len(texts) > 2500
    assert [line.split() for line in plain("jieba").batch(texts)] == list(map(jieba_words, texts))


def backward(text):
    words = []
    while text:
        start = next(i for i in range(len(text)) if i == len(text) - 1 or real_jieba().FREQ.get(text[i:]))
        words.insert(0, text[start:])
        text = text[:start]
    return words


def forward(text):
    words = []
    while text:
        stop = next(i for i in range(len(text), 0, -1) if i == 1 or real_jieba().FREQ.get(text[:i]))
        words.append(text[:stop])
        text = text[stop:]
    return words


def likelihood(words):
    return sum(math.log((real_jieba().FREQ.get(word) or 1) / real_jieba().total) for word in words)


def both_ways(text):
    cuts = [dict(zip(accumulate(map(len, cut)), cut, strict=True)) for cut in (backward(text), forward(text))]
    words = []
    for start, stop in pairwise([0, *sorted(cuts[0].keys() & cuts[1].keys())]):
        words += max(
            ([word for end, word in cut.items() if start < end <= stop] for cut in cuts), key=likelihood
        )
    return words


PHRASES = st.lists(
    st.sampled_from([*HAN, "研究生", "生命", "和尚", "尚未", "市长", "长江大桥", "球拍"]), max_size=15
)


@given(PHRASES.map("".join))
def test_maximum_matching_is_its_plain_twin(text):
    assert plain("reverse")(text) == backward(text)
    assert plain("bidirectional")(text) == both_ways(text)


def test_the_likelier_cut_wins_in_either_direction():
    assert plain("bidirectional")("研究生命起源") == ["研究", "生命", "起源"] != forward("研究生命起源")
    assert plain("bidirectional")("市场中国有企业") == both_ways("市场中国有企业")
    assert plain("bidirectional")("他说的确实在理") == both_ways("他说的确实在理")
    assert plain("reverse")("学生会") == ["学生会"]
    assert plain("bidirectional")("发展中国家") == ["发展中国家"]
    assert plain("bidirectional")("我们在野生动物园玩") == both_ways("我们在野生动物园玩")
    assert plain("bidirectional")("今天天") == forward("今天天") != backward("今天天")


@pytest.mark.parametrize("name", NAMES)
def test_other_scripts_stay_in_units_and_punctuation_goes(name):
    assert plain(name)("ＩＰhone15, Привет… Ca\u00adt ༣༤།") == ["iphone15", "привет", "cat", "༣༤"]
    assert plain(name)("Café") == plain(name)("cafe\u0301") == ["cafe\u0301"]


@pytest.mark.parametrize("name", NAMES)
@given(st.lists(st.text(st.sampled_from(HAN + "a1 ་བོདའིརས།\0\n\ud800ﬃ\u200d") | st.characters(), max_size=20)))
def test_a_text_is_cut_the_same_in_any_batch_and_its_letters_are_placed(name, texts):
    cut = plain(name).batch
    assert cut(texts) == [cut([text])[0] for text in texts]
    for text in texts:
        words, places = cut.locate(text)
        assert all(
            letter in " ་" or letter in fold(text[at]) for letter, at in zip(words, places, strict=True)
        )


@pytest.mark.parametrize("name", NAMES[:3])
def test_a_users_dictionary_adds_and_removes_words_for_its_own_tokenizer_only(name, tmp_path):
    (tmp_path / "words.txt").write_text("雲原生\n智算中心 50 n\n长江大桥 0\nGPT芯片\n")
    own = tokenizer(name, dictionary=str(tmp_path / "words.txt"))
    assert own("云原生智算中心，长江大桥，gpt芯片") == ["云原生", "智算中心", "长江", "大桥", "gpt芯片"]
    assert tokenizer(name)("云原生，长江大桥") == ["云", "原生", "长江大桥"]


def test_a_word_that_is_removed_is_not_guessed_again(tmp_path):
    (tmp_path / "words.txt").write_text("杭研 0\n")
    assert "杭研" in plain("jieba")("他来到了网易杭研大厦")
    assert "杭研" not in tokenizer("jieba", dictionary=str(tmp_path / "words.txt"))("他来到了网易杭研大厦")


def test_stop_words_are_the_shipped_ones_or_the_users_or_both(tmp_path):
    (tmp_path / "stop.txt").write_text("電腦\nThe\n")
    text, own = "我们的电脑和the手机", str(tmp_path / "stop.txt")
    assert tokenizer("jieba", stop_words="chinese")(text) == ["电脑", "the", "手机"]
    assert tokenizer("jieba", stop_words=own)(text) == ["我们", "的", "和", "手机"]
    assert tokenizer("jieba", stop_words=["chinese", own])(text) == ["手机"]
