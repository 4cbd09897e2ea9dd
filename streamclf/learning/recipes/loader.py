"""A recipe is a named choice for each slot of the pipeline: a shipped one, or a user's in TOML."""

import os
import re
import tomllib
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, get_args

import msgspec

from streamclf.errors import TrainingError
from streamclf.jit.arrays import Array
from streamclf.learning.recipes.learners import Learner
from streamclf.learning.recipes.selectors import Selector
from streamclf.learning.recipes.tokenizers import TokenizerChoice, read_text
from streamclf.learning.recipes.weightings import WeightingChoice

_SLOTS = {
    "tokenizer": TokenizerChoice,
    "selector": Selector,
    "weighting": WeightingChoice,
    "learner": Learner,
}
_WORDS = ("name", "tf", "idf", "penalty")  # options whose values are our own words, in any letter case
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
LONGEST_NAME = 100


@dataclass(frozen=True)
class Recipe:
    """`carried` is what the tokenizer needs, as a model stores it. The user's files are read once, when
    the recipe is loaded.

    The other slots are called with (documents, their classes, the number of classes). In a fold, a class
    may be empty.
    """

    name: str
    tokenizer: TokenizerChoice
    selector: Selector
    weighting: WeightingChoice
    learner: Learner
    carried: dict[str, Array] = field(repr=False, compare=False)

    @property
    def tokenizer_name(self) -> str:
        """As a model's header has it."""
        return str(self.parts()["tokenizer"]["name"]) if self.tokenizer.features().cut else "units"

    def parts(self) -> dict[str, dict[str, Any]]:
        """Every slot with all its options, as JSON or TOML would hold it."""
        return {slot: msgspec.to_builtins(getattr(self, slot)) for slot in _SLOTS}


RecipeLike = str | os.PathLike[str] | Recipe


@cache
def _shipped() -> dict[str, dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_name("shipped.toml").read_text("utf-8"))


def recipe_names() -> list[str]:
    return list(_shipped())


def _word(text: str) -> str:
    return re.sub(r"[\s_]+", "-", text.strip().lower())


def _unknown(kind: str, given: object, known: list[str]) -> TrainingError:
    close = get_close_matches(str(given), known, 1)
    hint = f"did you mean {close[0]!r}? " if close else ""
    choices = f"the choices are: {', '.join(known)}" if known else "it has none"
    return TrainingError(f"there is no {kind} {given!r}; {hint}{choices}")


def _table(value: object, where: str) -> dict[str, Any]:
    """A table with its keys spelled one way. A bare word is a table that has only a name."""
    given = {"name": value} if isinstance(value, str) else value
    if not isinstance(given, dict):
        raise TrainingError(f"{where} must be a name in quotes, or a table")
    table = {_word(key).replace("-", "_"): item for key, item in given.items()}
    if len(table) < len(given):
        raise TrainingError(f"{where} has a key twice, spelled in two ways")
    return table


def _part(slot: str, inherited: object, given: object) -> Any:
    base, table = _table(inherited, slot), _table(given, slot)
    table |= {key: _word(table[key]) for key in _WORDS if isinstance(table.get(key), str)}
    if slot == "weighting" and table:
        table.setdefault("name", "tf-idf")
    # Options carry over from the base only while the part is the same.
    table = base | table if table.get("name", base["name"]) == base["name"] else table
    kinds = {kind.__struct_config__.tag: kind for kind in get_args(_SLOTS[slot])}
    name = table["name"]
    if not isinstance(name, str) or name not in kinds:
        raise _unknown(slot, name, list(kinds))
    options = list(kinds[name].__struct_fields__)
    for option in sorted(table.keys() - {"name", *options}):
        raise _unknown(f"option of the {slot} {name!r} called", option, options)
    try:
        return msgspec.convert(table, kinds[name], strict=False)
    except msgspec.ValidationError as error:
        problem, _, option = str(error).partition(" - at `$.")
        raise TrainingError(f"the {slot}'s {option.rstrip('`')} is wrong: {problem}") from None


def make_recipe(given: dict[str, Any], name: str, folder: Path = Path()) -> Recipe:
    """From what a recipe's file holds. Files that it names are looked for in `folder`."""
    given = _table(given, "the recipe")
    for key in sorted(given.keys() - {"name", "base", *_SLOTS}):
        raise _unknown("setting", key, ["name", "base", *_SLOTS])
    name, base = given.get("name", name), given.get("base", "default")
    if not isinstance(name, str) or not 0 < len(name.strip()) <= LONGEST_NAME or _CONTROL.search(name):
        raise TrainingError(f"its name must be text of 1 to {LONGEST_NAME} characters, on one line")
    if not isinstance(base, str) or _word(base) not in _shipped():
        raise _unknown("recipe", base, recipe_names())
    parts = {slot: _part(slot, _shipped()[_word(base)][slot], given.get(slot, {})) for slot in _SLOTS}
    return Recipe(name.strip(), **parts, carried=parts["tokenizer"].arrays(folder))


def load_recipe(recipe: RecipeLike) -> Recipe:
    """A shipped recipe by its name, or a user's by the path of its TOML file."""
    if isinstance(recipe, Recipe):
        return recipe
    if isinstance(recipe, str) and _word(recipe) in _shipped():
        return make_recipe({"base": recipe}, _word(recipe))
    if not isinstance(recipe, str | os.PathLike):
        raise TrainingError(f"a recipe is a name or the path of a TOML file, not {type(recipe).__name__}")
    path = Path(recipe)
    if isinstance(recipe, str) and not path.suffix and len(path.parts) < 2:
        raise TrainingError(f"{_unknown('recipe', recipe, recipe_names())}, or the path of a TOML file")
    text = read_text(path)
    try:
        given = tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
        if not given:
            raise TrainingError("it is empty")
        return make_recipe(given, path.stem[:LONGEST_NAME], path.parent)
    except (ValueError, RecursionError) as error:
        raise TrainingError(f"the recipe {path} is not valid TOML: {error}") from None
    except TrainingError as error:
        raise TrainingError(f"the recipe {path}: {error}") from None
