"""What the tests of recipes share: tokenizers as models load them, and a corpus that is not too easy."""

import random
from functools import cache

from streamclf.learning.recipes.loader import make_recipe
from streamclf.model.tokenizer import load_tokenizer
from streamclf.text.folding import current_folding
from tests.support.news import FILLER, WORDS


def tokenizer(name, **options):
    """A function from a text to its list of words. There are no stop words unless some are asked for."""
    recipe = make_recipe({"tokenizer": {"name": name, "stop_words": [], **options}}, "test")
    cut = load_tokenizer(name, recipe.carried, current_folding())

    def words(text):
        return cut([text])[0].split(" ")[:-1]

    words.batch = cut
    return words


@cache
def muddled_news(count, seed=0):
    """(texts, labels). Many of a text's topical words are a neighbouring label's, so every model errs."""
    chance, labels = random.Random(seed), list(WORDS)
    examples = []
    for _ in range(count):
        place = chance.randrange(len(labels))
        steps = chance.choices((-1, 0, 1), (1, 4, 1), k=chance.randint(2, 5))
        label, topics = labels[place], [labels[(place + step) % len(labels)] for step in steps]
        words = [chance.choice(WORDS[topic].split()) for topic in topics] + chance.sample(FILLER.split(), 3)
        chance.shuffle(words)
        examples.append(("".join(words), label))
    return tuple(map(list, zip(*examples, strict=True)))
