import json
import random
import subprocess
import sys

import numpy as np
import pycrfsuite
import pytest

from streamclf.corpus.sentences import read_sentences
from streamclf.errors import CorpusError, TrainingError
from streamclf.learning import segmenter
from streamclf.model.tokenizer import load_field
from streamclf.text.folding import current_folding
from streamclf.text.tokenizers import tibetan
from streamclf.text.tokenizers.letters import Folder
from tests.support.needs import shared
from tests.support.recipes import tokenizer

# Model-written. The shipped segmenter does not know གློག་ཀླད (computer) or དྲ་རྒྱ་ལས་ཁུངས as one word.
NOUNS = ["གློག་ཀླད", "དྲ་རྒྱ་ལས་ཁུངས", "སློབ་མ", "ཆུ", "རྒྱལ་པོ", "ཡི་གེ", "ལས", "རྒྱ"]


def sentences(count, seed=0):
    chance = random.Random(seed)
    for _ in range(count):
        words = []
        for noun in chance.sample(NOUNS, 4):
            is_open = noun[-1] in "མ\u0f74\u0f7c\u0f7a"
            words += [noun, chance.choice(["འི་", "ར་", "ས་"])] if is_open else [noun + "་"]
        yield [*words, "ཡིན", "།"]


def test_the_shipped_segmenter_parts_words_and_particles():
    words = ["རྒྱལ་པོ", "འི", "བུ་མོ", "ས", "བླ་མ", "ལ", "ཕྱག", "བྱས"]
    assert tokenizer("tibetan")("རྒྱལ་པོའི་བུ་མོས་བླ་མ་ལ་ཕྱག་བྱས།") == words
    assert tokenizer("tibetan")("རྒྱལ པོའི བུ༌མོས་ བླ་\nམ ལ ཕྱག བྱས") == words
    assert tokenizer("tibetan")("མི༥༥༦ལ") == ["མི", "༥༥༦", "ལ"]
    assert tokenizer("tibetan", stop_words="tibetan")("རྒྱལ་པོའི་བུ་མོ 2024年") == ["རྒྱལ་པོ", "བུ་མོ", "2024", "年"]


def test_the_cost_on_long_words_parts_syllables_that_the_segmenter_does_not_know():
    text = "སོ་ནམ་ལོ་གསར་དགའ་གཏོང་བྱས་པ"
    free, costly = (tokenizer("tibetan", long_word_cost=cost)(text) for cost in (0, 100))
    assert max(word.count("་") for word in free) > 1 == max(word.count("་") for word in costly)


def test_the_shipped_segmenter_scores_on_classical_tibetan():
    test = read_sentences(shared("corpora/bo_seg_classical/test.jsonl.gz"))
    assert segmenter.word_f1(segmenter.read_segmenter(segmenter.SHIPPED), test) >= 0.92


def test_the_compiled_tagger_tags_as_crfsuite_does(tmp_path):
    trainer, tagger = pycrfsuite.Trainer(params=segmenter._OPTIONS, verbose=False), pycrfsuite.Tagger()
    for features, tags in segmenter._runs(sentences(200)):
        trainer.append(features, tags)
    trainer.train(str(tmp_path / "crf"))
    tagger.open(str(tmp_path / "crf"))
    field = load_field(segmenter.train_segmenter(sentences(200)))
    chance, syllables = random.Random(1), "་".join([*NOUNS, "པོའི", "མར"]).split("་")
    for _ in range(100):
        letters = Folder(current_folding()).fold_texts(["་".join(chance.choices(syllables, k=8))])
        _, _, opens, features = tibetan.syllables(letters)
        ours = [tibetan.TAGS[tag] for tag in tibetan._tag(features, opens, *field.table, field.steps)]
        theirs = tagger.tag([[f"{key:x}" for key in row] for row in features.tolist()])
        # Weights are stored in 16 bits, so a near tie may fall the other way.
        assert tagger.probability(ours) == pytest.approx(tagger.probability(theirs), rel=0.02)


def test_word_f1_counts_words_with_both_ends_right():
    # Found: རྒྱལ་པོ, འི, བུ་མོ and the shad. True: five words, of which three are found.
    shipped = segmenter.read_segmenter(segmenter.SHIPPED)
    assert segmenter.word_f1(shipped, [["རྒྱལ་པོ", "འི་", "བུ་", "མོ", "།"]]) == pytest.approx(2 * 3 / (4 + 5))


def test_the_command_trains_a_segmenter_that_a_recipe_can_use(tmp_path):
    for name, seed in (("train.txt", 0), ("test.txt", 1)):
        (tmp_path / name).write_text("\n".join(map(" ".join, sentences(200, seed))))
    command = [
        sys.executable,
        "-m",
        "streamclf",
        "segmenter",
        "train.txt",
        "--test",
        "test.txt",
        "--json",
        "-o",
    ]
    done = subprocess.run([*command, "own.crf"], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["shipped_word_f1"] < 0.9 < 0.99 < json.loads(done.stdout)["word_f1"]
    own = tokenizer("tibetan", segmenter=str(tmp_path / "own.crf"))
    assert own("དྲ་རྒྱ་ལས་ཁུངས་སློབ་མའི་གློག་ཀླད་ཡིན") == [NOUNS[1], "སློབ་མ", "འི", NOUNS[0], "ཡིན"]
    refused = subprocess.run([*command, "train.txt"], cwd=tmp_path, capture_output=True, text=True)
    assert refused.returncode and "is not a segmenter" in refused.stderr


@pytest.mark.parametrize(
    ("line", "encoding"),
    [
        ("སློབ་མ འི་ ཡི་གེ་ ཡིན །", "utf-8"),
        ("\r\nསློབ་མ\tའི  ཡི་གེ ཡིན །\r\n\r\n", "utf-8-sig"),
        ("སློབ་མ/འི་/ཡི་གེ་/ཡིན/།/", "utf-16"),
        ("སློབ་མ|n.count འི་|case.gen ཡི་གེ་/NOUN ཡིན_v །|punc", "utf-8"),
        ('{"words": ["སློབ་མ", "འི", "ཡི་གེ", "ཡིན", "།"], "id": 1}', "utf-8"),
    ],
)
def test_sentences_are_read_as_people_save_them(line, encoding, tmp_path):
    (tmp_path / "corpus").write_bytes(line.encode(encoding))
    assert list(read_sentences(tmp_path / "corpus")) == [["སློབ་མ", "འི་", "ཡི་གེ་", "ཡིན", "།"]]


def test_what_cannot_train_or_be_a_segmenter_is_refused(tmp_path):
    (tmp_path / "labelled.jsonl").write_text('{"text": "ཆུ", "label": "a"}')
    with pytest.raises(CorpusError, match=r"labelled.jsonl:1: .*words"):
        list(read_sentences(tmp_path / "labelled.jsonl"))
    with pytest.raises(TrainingError, match="no Tibetan"):
        segmenter.train_segmenter([["only", "English"]])
    with pytest.raises(TrainingError, match="cut into words"):
        segmenter.train_segmenter([["".join(words)] for words in sentences(20)])
    arrays = segmenter.read_segmenter(segmenter.SHIPPED)
    for data in (b"", b"text", segmenter.encode_segmenter(arrays | {"crf_steps": np.zeros(3, np.float32)})):
        (tmp_path / "bad.crf").write_bytes(data)
        with pytest.raises(TrainingError, match="is not a segmenter"):
            segmenter.read_segmenter(tmp_path / "bad.crf")
