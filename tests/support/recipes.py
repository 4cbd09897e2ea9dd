"""What the tests of recipes share: tokenizers as models load them, and a corpus that is not too easy."""

import random
from functools import cache

from streamclf.learning.recipes import make_recipe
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
    """(texts, labels). Four in ten of a text's topical words are any label's, so no model is always right."""
    chance, labels = random.Random(seed), list(WORDS)
    examples = []
    for _ in range(count):
        label = chance.choice(labels)
        topics = [
            label if chance.random() < 0.6 else chance.choice(labels) for _ in range(chance.randint(2, 5))
        ]
        words = [chance.choice(WORDS[topic].split()) for topic in topics] + chance.sample(FILLER.split(), 3)
        chance.shuffle(words)
        examples.append(("".join(words), label))
    return tuple(map(list, zip(*examples, strict=True)))
