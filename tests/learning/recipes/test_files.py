"""Recipes by name and as users write them, with their dictionaries and stop words."""

import pytest

from streamclf import Model, train
from streamclf.errors import TrainingError
from streamclf.learning.recipes.loader import load_recipe, recipe_names
from streamclf.learning.recipes.tokenizers import read_dictionary


def load(folder, text, encoding="utf-8"):
    (folder / "mine.toml").write_bytes(text.encode(encoding))
    return load_recipe(str(folder / "mine.toml"))


def test_names():
    published = ["thuctc", "vsm-knn", "vsm-bayes", "boosted-centroid", "tibetan-forest", "concentration"]
    assert recipe_names() == ["default", *published]
    assert load_recipe(" VSM_Bayes") == load_recipe("vsm-bayes")
    with pytest.raises(TrainingError, match=r"no recipe 'thuct'; did you mean 'thuctc'\?.*TOML"):
        load_recipe("thuct")
    with pytest.raises(TrainingError, match=r"cannot read absent\.toml: No such file"):
        load_recipe("absent.toml")


def test_options_carry_over_from_the_base_while_the_part_is_the_same(tmp_path):
    recipe = load(tmp_path, 'base = "thuctc"\nselector = "scalable"\n[learner]\nc = 50')
    assert (recipe.name, recipe.weighting) == ("mine", load_recipe("thuctc").weighting)
    assert (recipe.learner.c, recipe.learner.penalty) == (50, "l1")
    assert load(tmp_path, 'base = "thuctc"\nlearner = "svm"').learner.c == 1
    assert load(tmp_path, "weighting.tf = 'binary'").parts()["weighting"]["name"] == "tf-idf"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
def test_a_recipe_is_read_as_people_save_and_type_it(encoding, tmp_path):
    clean = load(tmp_path, 'name = "新闻分类"\nselector = { name = "chi-square", min_documents = 3 }')
    typed = '# 用卡方检验选择特征\r\nName = "新闻分类"\r\n\r\n'
    typed += '[Selector]\r\nname = "Chi Square"\r\nmin-documents = "3"\r\n'
    assert load(tmp_path, typed, encoding) == clean


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("learner = svm", "not valid TOML.*line 1"),
        ('lerner = "svm"', "no setting 'lerner'; did you mean 'learner'"),
        ('base = "nope"', "no recipe 'nope'"),
        ('learner = "svn"', "no learner 'svn'; did you mean 'svm'"),
        ("learner = 3", "learner must be a name"),
        ("learner = { name = [] }", "no learner"),
        ('learner = { name = "knn", kk = 3 }', "called 'kk'; did you mean 'k'"),
        ('learner = { name = "knn", k = 0 }', "learner's k is wrong: Expected `int` >= 1"),
        ('learner = { name = "svm", c = nan }', "learner's c is wrong"),
        ('tokenizer.dictionary = "words.txt"', "no option of the tokenizer 'units' called 'dictionary'"),
        ('tokenizer = { name = "jieba", stop_words = "absent.txt" }', "cannot read .*absent.txt"),
        ('tokenizer = { name = "jieba", dictionary = "." }', "Is a directory"),
        ('tokenizer = { name = "tibetan", segmenter = "mine.toml" }', "is not a segmenter"),
        ('tokenizer = { name = "tibetan", segmenter = "\\u0000" }', "segmenter"),
        ('name = ""', "its name must be"),
        ("a = " + "[" * 5000, "not valid TOML"),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_names_the_file_and_the_cause(text, cause, tmp_path):
    with pytest.raises(TrainingError, match=rf"mine\.toml.*{cause}"):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("云原生 30 n\n智算中心\n新质生产力 nz", "utf-8"),
        ("# 我的词典\r\n\r\n 云原生\t30\tn \r\n智算中心\r\n新质生产力\r\n", "gb18030"),
        ('"云原生",30\n智算中心,\n新质生产力,,nz\n,,\n', "utf-8-sig"),
        ("词语,词频,词性\n云原生,30.0\n智算中心\n新质生产力", "utf-8"),
        ("Word;Frequency\n云原生;3.0E+01\n智算中心\n新质生产力", "utf-8"),
        ("云原生\u300030\r智算中心；\r新质生产力", "utf-16"),
    ],
)
def test_a_dictionary_is_read_as_people_save_it(text, encoding, tmp_path):
    (tmp_path / "words").write_bytes(text.encode(encoding))
    assert read_dictionary(tmp_path / "words") == {"云原生": 30, "智算中心": -1, "新质生产力": -1}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("云原生 0.5", "frequency 0.5"),
        ("云原生 -1", "frequency -1"),
        ("云原生 1.000", "frequency 1.000"),
        ("云原生，智算", "'智算'"),
        ("云" * 101, "over 100"),
    ],
)
def test_an_unclear_line_of_a_dictionary_is_named(line, cause, tmp_path):
    (tmp_path / "words").write_text(f"中心\n{line}\n")
    with pytest.raises(TrainingError, match=f"words, line 2: .*{cause}"):
        read_dictionary(tmp_path / "words")


def test_a_users_lists_travel_in_the_model(tmp_path):
    (tmp_path / "words.txt").write_text("云原生\n")
    (tmp_path / "stop.txt").write_text("平台\n")
    recipe = load(
        tmp_path, 'base = "vsm-bayes"\n[tokenizer]\ndictionary = "words.txt"\nstop_words = "stop.txt"'
    )
    for path in tmp_path.iterdir():
        path.unlink()
    texts, labels = ["云原生平台", "原生植物", "云层很厚"], ["科技", "自然", "天气"]
    data = train(texts, labels, recipe).to_bytes()
    other = train(texts, labels, "vsm-bayes")
    model = Model.from_bytes(data)
    assert [span.text for span in model.explain("新的云原生平台")] == ["云原生"]
    assert (model.classify(["平台"]).labels, other.classify(["平台"]).labels) == ([None], ["科技"])
