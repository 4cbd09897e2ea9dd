"""The messages that outside programs write. Results are in `model/results.py`."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    RootModel,
    StringConstraints,
    ValidationError,
    model_validator,
)

from streamclf.corpus.label_sets import MOST_OF_A_TEXT, joined
from streamclf.kafka.source import SOURCE_PATTERN

MAX_ID_CHARS = 4096
MAX_LABEL_CHARS = 200
EXCERPT_CHARS = 200
DESCRIPTIONS_BYTES = 900_000

TRACE_HEADERS = ("traceparent", "tracestate")
COMMAND_HEADER = "streamclf.command"
CORPUS_HEADER, MORE_ROWS, LAST_ROW = "streamclf.corpus", b"more", b"last"
CORRECTION_HEADER = "streamclf.correction"

_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*(?:"|\}?\s*$)')


def is_json(value: bytes) -> bool:
    """Whether a message means to be a JSON object, whole or cut off."""
    return _JSON_START.match(value) is not None


def describe(error: ValidationError) -> str:
    """The first fault in a line, without the value, which may be a document or a secret."""
    fault = error.errors(include_input=False, include_url=False)[0]
    place = ".".join(map(str, fault["loc"]))
    return (f"{place}: " if place else "") + fault["msg"].removeprefix("Value error, ")


def _spelled(value: object) -> object:
    return str(value) if isinstance(value, int) and not isinstance(value, bool) else value


Id = Annotated[str, StringConstraints(max_length=MAX_ID_CHARS), BeforeValidator(_spelled)]
Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_LABEL_CHARS),
    BeforeValidator(_spelled),
]


class Document(BaseModel):
    """A document as JSON. A message may also be a file's bytes, or plain text."""

    id: Id | None = Field(None, description="Defaults to the message's key, then to its source.")
    text: str | None = None
    content_base64: str | None = Field(None, description="A file, in place of `text`.")
    filename: Any = Field(None, description="For people: a file is recognised by its content.")
    meta: Any = Field(default_factory=dict, description="Passed on to the result.")


class Feedback(BaseModel):
    """A person's label for a document, named by `text`, by `source` or by `id`."""

    label: Name | None = Field(None, description="Null withdraws the example.")
    labels: list[Name] | None = Field(
        None,
        max_length=MOST_OF_A_TEXT,
        description="All the text's labels, in place of `label`. May be empty.",
    )
    annotator: Name | None = None
    text: str | None = None
    source: Annotated[str, StringConstraints(pattern=SOURCE_PATTERN)] | None = None
    id: Id | None = None

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(given.get("label"), list):
            raise ValueError("label: it is a list; send that as labels")
        # Forms and spreadsheets send an empty string for a field that was left out.
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value != "" or name == "label"}

    @model_validator(mode="after")
    def _names_a_document(self) -> Self:
        if self.text is not None and self.text.isspace():
            self.text = None
        if not (self.text or self.source or self.id):
            raise ValueError("feedback names its document by text, source or id")
        return self

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if self.labels is None and "label" not in self.model_fields_set:
            raise ValueError("label: Field required; or give labels, a list")
        if self.labels is not None and self.label is not None and self.label not in self.labels:
            raise ValueError("label is not one of labels; give only one of the two fields")
        return self

    @property
    def answer(self) -> str | None:
        return self.label if self.labels is None else joined(self.labels)


class Relabel(BaseModel):
    """Give the examples of `labels` the label `to`, or delete them where that is null."""

    model_config = ConfigDict(extra="forbid")

    command: Literal["relabel"] = "relabel"
    labels: list[Name]
    to: Name | None


class Settle(BaseModel):
    """Accept feedback that was set aside, or retract feedback. It must match every field that is given."""

    model_config = ConfigDict(extra="forbid")

    command: Literal["accept", "retract"]
    annotator: Name | None = None
    unnamed: bool = Field(False, description="Only feedback that came without an annotator.")
    sets: bool = Field(False, description="Only feedback that gives a text several labels or none.")
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    set_aside_only: bool = False


class Forget(BaseModel):
    """Withdraw a text, and keep it out of the trainer's pool and the console's queue."""

    model_config = ConfigDict(extra="forbid")

    command: Literal["forget"] = "forget"
    key: Annotated[str, StringConstraints(pattern="^[0-9a-f]{32}$")] | None = Field(
        None, description="The text's key in the examples topic."
    )
    id: Id | None = Field(None, description="Feedback that waits for this document is deleted.")


class Described(BaseModel):
    """What a label is about. With this, it needs no example."""

    model_config = ConfigDict(extra="forbid")

    label: Name
    description: str = ""
    keywords: list[str] = []
    precision: float | None = Field(
        None, gt=0, le=1, description="This label's own, in place of the setting."
    )


class Describe(BaseModel):
    """Add labels' descriptions, or replace those that they have."""

    model_config = ConfigDict(extra="forbid")

    command: Literal["describe"] = "describe"
    labels: list[Described]


AnyCommand = Relabel | Settle | Forget | Describe


class Command(RootModel[Annotated[AnyCommand, Field(discriminator="command")]]):
    """An operator's change to the training set: a feedback message with the header streamclf.command."""
