"""Settings: flags, then STREAMCLF_* variables, then a TOML file, then the defaults here."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    model_validator,
)

from streamclf.errors import SettingsError
from streamclf.topology.messages import describe

DEFAULT_FILE = Path("streamclf.toml")
TOPICS = (
    "documents",
    "results",
    "review",
    "dead_letters",
    "feedback",
    "examples",
    "models",
    "chunks",
    "state",
    "status",
)
PROPERTY_TABLES = {"kafka": "librdkafka", "schema_registry": "the registry client's"}
"""The settings that are tables of a library's own properties, and whose those are."""

_VARIABLE = "STREAMCLF_"
_LOGIN_IN_URL = re.compile(r"(?<=://)([^,]*)@")
_FIXED_FIELDS = ("meta", "content_base64", "filename")
_SECRET = re.compile(
    r"password|secret|token|credential|jaas|passphrase|key\.pem|oauthbearer\.config|user\.info|^proxy$"
)
# What the promise that nothing is lost rests on, and what another setting governs.
_RESERVED = {
    "auto.offset.reset",
    "bootstrap.servers",
    "delivery.report.only.error",
    "enable.auto.commit",
    "enable.auto.offset.store",
    "enable.idempotence",
    "enable.partition.eof",
    "group.id",
    "group.protocol",
    "partition.assignment.strategy",
    "transactional.id",
}


def _commas(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _joined(value: object) -> object:
    return ",".join(map(str, value)) if isinstance(value, list) else value


def parse_time(text: str) -> datetime:
    """ISO 8601, in local time unless it has a zone, or an age such as `12h`. Raises ValueError."""
    try:
        if age := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", text.strip()):
            unit = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}[age[2]]
            return datetime.now(UTC) - timedelta(**{unit: float(age[1])})
        return datetime.fromisoformat(text.strip()).astimezone()
    except (ValueError, OverflowError):
        raise ValueError(
            "write a time as 2027-01-31, or 2027-01-31T09:30, or with a zone, or an age such as 7d or 12h"
        ) from None


def _start(value: object) -> str:
    text = value.isoformat() if isinstance(value, date) else str(value).strip()
    if text.lower() in ("earliest", "latest"):
        return text.lower()
    try:
        parse_time(text)
    except ValueError as error:
        raise ValueError(f"it is earliest, latest or a time; {error}") from None
    return text


def _urls(value: str) -> str:
    if not all(re.fullmatch(r"https?://[^\s@]+", url.strip()) for url in value.split(",")):
        raise ValueError("give an address that starts with http:// or https://, or several with commas")
    return value


TopicName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    brokers: Annotated[str, BeforeValidator(_joined), Field(min_length=1)] = "127.0.0.1:9092"
    kafka: dict[str, SecretStr] = {}
    token_provider: str | None = None
    prefix: Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,150}$")] = "streamclf"
    partitions: int = Field(6, ge=1)
    replicas: int | None = Field(None, ge=1)
    documents_topic: TopicName = ""
    results_topic: TopicName = ""
    review_topic: TopicName = ""
    dead_letters_topic: TopicName = ""
    feedback_topic: TopicName = ""
    examples_topic: TopicName = ""
    models_topic: TopicName = ""
    chunks_topic: TopicName = ""
    state_topic: TopicName = ""
    status_topic: TopicName = ""
    start_from: Annotated[str, BeforeValidator(_start)] = "earliest"

    id_field: str = "id"
    text_fields: Annotated[tuple[str, ...], BeforeValidator(_commas), Field(min_length=1)] = ("text",)
    enrich: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    schema_registry_url: Annotated[str, BeforeValidator(_joined), AfterValidator(_urls)] | None = None
    schema_registry: dict[str, SecretStr] = {}
    max_document_mb: float = Field(32, gt=0, le=64)
    extract_seconds: float = Field(30, gt=0, le=120)
    ocr: bool = True
    include_text: bool = False
    label_topics: bool = False
    sample_rate: float = Field(0.01, ge=0, le=1)

    recipe: str = "default"
    precision: float = Field(0.95, gt=0, lt=1)
    retrain_interval: float = Field(30, ge=0)
    pool_size: int = Field(20_000, ge=0, le=1_000_000)
    teacher: str | None = None
    keep_models: int = Field(20, ge=2)
    feedback_wait: float = Field(15, ge=0)
    lookup_depth: int = Field(2_000_000, ge=1)

    http_host: str = "127.0.0.1"
    http_port: int = Field(0, ge=0, le=65535)
    console_host: str = "127.0.0.1"
    console_port: int = Field(8080, ge=0, le=65535)
    console_names: Annotated[tuple[str, ...], BeforeValidator(_commas)] = ()
    console_token: SecretStr | None = None
    annotator_token: SecretStr | None = None
    serve_host: str = "127.0.0.1"
    serve_port: int = Field(8081, ge=0, le=65535)
    serve_token: SecretStr | None = None
    log_format: Literal["text", "json"] = "text"

    @model_validator(mode="before")
    @classmethod
    def _name_topics(cls, given: dict[str, Any]) -> dict[str, Any]:
        prefix = given.get("prefix", "streamclf")
        names = {f"{topic}_topic": f"{prefix}.{topic.replace('_', '-')}" for topic in TOPICS} | given
        # Topologies that share a models topic must share its chunks too.
        return names | {"chunks_topic": given.get("chunks_topic", f"{names['models_topic']}-chunks")}

    @model_validator(mode="before")
    @classmethod
    def _hide_registry_login(cls, given: dict[str, Any]) -> dict[str, Any]:
        """A login in the URL moves to where secrets are kept, so that messages can name the URL."""
        url = _joined(given.get("schema_registry_url"))
        if not (isinstance(url, str) and (login := _LOGIN_IN_URL.search(url))):
            return given
        properties = {"basic.auth.user.info": unquote(login[1])} | given.get("schema_registry", {})
        return given | {"schema_registry_url": _LOGIN_IN_URL.sub("", url), "schema_registry": properties}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(set(self.topics.values())) < len(TOPICS):
            raise ValueError("each topic needs a name of its own")
        if reserved := sorted(_RESERVED & self.kafka.keys()):
            raise ValueError(f"streamclf sets the Kafka property {reserved[0]} itself")
        if self.kafka_properties.get("acks", self.kafka_properties.get("request.required.acks")) in (
            "0",
            "1",
        ):
            raise ValueError("the Kafka property acks must be all, or a message could be lost unseen")
        fields = [self.id_field, *self.text_fields, *_FIXED_FIELDS]
        if len(set(fields)) < len(fields):
            raise ValueError("id_field and text_fields must differ from each other and from the fixed fields")
        if self.enrich and any(f"{path}.".startswith(f"{self.enrich}.") for path in fields):
            raise ValueError(
                f"enrich would replace the field {self.enrich}, which is read; choose another name"
            )
        return self

    @classmethod
    def load(cls, config: Path | None = None, **flags: Any) -> Self:
        """A flag that is None counts as not given."""
        merged: dict[str, Any] = {}
        for layer in (_from_file(config), _from_variables(), flags):
            given = {name: value for name, value in layer.items() if value is not None}
            merged |= given | {
                table: merged.get(table, {}) | dict(_flattened(table, given.get(table, {})))
                for table in PROPERTY_TABLES
            }
        for name in merged.keys() - cls.model_fields.keys():
            near = difflib.get_close_matches(name, cls.model_fields, 1)
            hint = f"did you mean {near[0]}?" if near else "`streamclf settings` lists them"
            raise SettingsError(f"there is no setting {name}; {hint}")
        try:
            return cls.model_validate(merged)
        except ValidationError as error:
            raise SettingsError(f"a setting is wrong: {describe(error)}") from None

    @property
    def topics(self) -> dict[str, str]:
        return {topic: getattr(self, f"{topic}_topic") for topic in TOPICS}

    @property
    def documents_attached(self) -> bool:
        """Whether the documents topic is someone else's: never created here, and written only by `send`."""
        return self.documents_topic != f"{self.prefix}.documents"

    @property
    def expects_records(self) -> bool:
        """Whether more of a message is read, or passed on, than an id and a text."""
        return bool(self.enrich) or any("." in path for path in (self.id_field, *self.text_fields))

    @property
    def workers_group(self) -> str:
        return f"{self.prefix}.workers"

    @property
    def trainers_group(self) -> str:
        return f"{self.prefix}.trainers"

    @property
    def readers_group(self) -> str:
        """Named by reads that commit nothing."""
        return f"{self.prefix}.readers"

    @property
    def max_document_bytes(self) -> int:
        return int(self.max_document_mb * 2**20)

    @property
    def kafka_properties(self) -> dict[str, str]:
        return {name: value.get_secret_value() for name, value in self.kafka.items()}

    def shown(self) -> dict[str, Any]:
        """Every setting, with secrets masked."""
        return self.model_dump(mode="json") | {
            table: {
                name: str(value) if _SECRET.search(name) else value.get_secret_value()
                for name, value in getattr(self, table).items()
            }
            for table in PROPERTY_TABLES
        }

    def variables(self) -> dict[str, str]:
        """The environment in which a child process gets these very settings."""
        variables = {
            f"{_VARIABLE}{table}_{name.replace('_', '__').replace('.', '_')}".upper(): data.get_secret_value()
            for table in PROPERTY_TABLES
            for name, data in getattr(self, table).items()
        }
        for name, value in self:
            if isinstance(value, SecretStr):
                value = value.get_secret_value()
            if name not in PROPERTY_TABLES and value is not None:
                variables[_VARIABLE + name.upper()] = (
                    ",".join(value) if isinstance(value, tuple) else str(value)
                )
        return variables


def _from_file(config: Path | None) -> dict[str, Any]:
    named = config or os.environ.get(_VARIABLE + "CONFIG")
    if not named and not DEFAULT_FILE.is_file():
        return {}
    path = Path(named or DEFAULT_FILE)
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise SettingsError(f"cannot read the settings file {path} as UTF-8 TOML: {error}") from None


def _from_variables() -> dict[str, Any]:
    found: dict[str, Any] = {table: {} for table in PROPERTY_TABLES}
    for variable, value in os.environ.items():
        name = variable.removeprefix(_VARIABLE).lower()
        if not (variable.startswith(_VARIABLE) and value):
            continue
        if name in Settings.model_fields:
            found[name] = value
        elif table := next((table for table in PROPERTY_TABLES if name.startswith(f"{table}_")), None):
            parts = name.removeprefix(f"{table}_").split("__")
            found[table]["_".join(part.replace("_", ".") for part in parts)] = value
    return found


def _flattened(setting: str, table: object, path: str = "") -> Iterator[tuple[str, str]]:
    """TOML reads `sasl.username = "u"` as a table within a table."""
    if isinstance(table, Mapping):
        for name, value in table.items():
            yield from _flattened(setting, value, f"{path}.{name}" if path else name)
    elif not path:
        raise SettingsError(f"the setting {setting} is a table of {PROPERTY_TABLES[setting]} properties")
    else:
        yield path, str(table).lower() if isinstance(table, bool) else str(table)
