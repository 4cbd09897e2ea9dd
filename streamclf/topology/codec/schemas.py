"""Messages that a Schema Registry's schemas wrote, as JSON. This module needs the extra `registry`."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, SchemaRegistryError

from streamclf.errors import ExtractionError, SchemaRegistryUnavailable, SettingsError
from streamclf.topology.codec.framing import SchemaKey
from streamclf.topology.codec.records.avro import AvroReader
from streamclf.topology.codec.records.protobuf import ProtobufReader
from streamclf.topology.codec.records.read_paths import ReadPaths
from streamclf.topology.messages import Document
from streamclf.topology.settings import Settings

# The client would wait for ever. A service tries again by itself, and must say meanwhile why it waits.
_DEFAULTS = {"timeout": "5", "max.retries": "0"}
_NUMBERS = ("timeout", "max.retries", "retries.wait.ms", "retries.max.wait.ms", "cache.capacity")
# The registry's own codes for an unknown subject, version and schema. A bare 404 comes from a wrong URL.
_UNKNOWN = (40401, 40402, 40403)
_UNAUTHORIZED, _FORBIDDEN = 401, 403
_SERIALIZED = "serialized"

AsJson = Callable[[Sequence[bytes]], Sequence[bytes | ExtractionError]]


class SchemaReader:
    """Threads may share it. A schema never changes, so each is fetched once."""

    def __init__(self, settings: Settings) -> None:
        self._url, self._max_bytes = settings.schema_registry_url, settings.max_document_bytes
        read = None if settings.enrich else (settings.id_field, *Document.model_fields)
        self._wanted = ReadPaths.of(settings.text_fields, read)
        given = _DEFAULTS | {
            name: value.get_secret_value() for name, value in settings.schema_registry.items()
        }
        try:
            properties = {name: float(value) if name in _NUMBERS else value for name, value in given.items()}
            self._client = SchemaRegistryClient(properties | {"url": self._url})
        except (ValueError, TypeError, OSError) as error:
            raise SettingsError(f"the setting schema_registry is wrong: {error}") from None
        self._readers: dict[SchemaKey, AsJson] = {}
        self._lock = threading.Lock()
        self._awaited: SchemaKey | None = None
        self.problem: str | None = f"connecting to the schema registry at {self._url}"
        """Why the latest request failed. `retry` makes it again."""

    def as_json(self, schema: SchemaKey, payloads: Sequence[bytes]) -> Sequence[bytes | ExtractionError]:
        try:
            reader = self._readers.get(schema) or self._load(schema)
        except ExtractionError as error:
            return [error.detached()] * len(payloads)
        return reader(payloads)

    def retry(self) -> None:
        with suppress(ExtractionError, SchemaRegistryUnavailable):
            if self._awaited is not None:
                self._load(self._awaited)
                return
            with self._asking(None):
                self._client.get_schema_types()

    def _load(self, key: SchemaKey) -> AsJson:
        with self._asking(key):
            schema, form = self._fetch(key, None), None
            if schema.schema_type == "PROTOBUF":
                # Its descriptor, where the text of a .proto would need protoc. The cache ignores the form.
                self._client.clear_caches()  # type: ignore[no-untyped-call]
                schema = self._fetch(key, form := _SERIALIZED)
            needed = {} if schema.schema_type == "JSON" else self._references(schema, form, {})
        try:
            self._readers[key] = reader = self._reader(schema, needed)
        except (ValueError, TypeError, LookupError, RecursionError) as error:
            raise ExtractionError(
                "unsupported", f"the registry's schema {key} cannot be used: {error}"
            ) from None
        return reader

    def _reader(self, schema: Schema, needed: dict[str, str]) -> AsJson:
        if schema.schema_type == "JSON":
            return list
        if schema.schema_type == "PROTOBUF":
            return ProtobufReader(schema.schema_str or "", needed, self._max_bytes, self._wanted).as_json
        if schema.schema_type in (None, "AVRO"):
            return AvroReader(schema.schema_str or "", needed.values(), self._max_bytes, self._wanted).as_json
        raise ValueError(f"its type is {schema.schema_type}")

    def _fetch(self, key: SchemaKey, form: str | None) -> Schema:
        if isinstance(key, int):
            return self._client.get_schema(key, fmt=form)
        return self._client.get_schema_by_guid(str(key), form)

    def _references(self, schema: Schema, form: str | None, found: dict[str, str]) -> dict[str, str]:
        """The text of each schema that this one needs, by the name that it is known by."""
        references: list[Any] = schema.references or []
        for reference in references:
            if reference.name not in found:
                other = self._client.get_version(reference.subject, reference.version, True, form).schema
                found[reference.name] = other.schema_str or ""
                self._references(other, form, found)
        return found

    @contextmanager
    def _asking(self, key: SchemaKey | None) -> Iterator[None]:
        """Only the registry's word that it lacks a schema is the message's fault."""
        with self._lock:
            problem = None
            try:
                yield
            except SchemaRegistryError as error:
                status = error.http_status_code
                if error.error_code in _UNKNOWN:
                    raise ExtractionError(
                        "invalid_message",
                        f"the registry at {self._url} does not have schema {key}, or one that it refers to; "
                        "check that the producer uses this registry",
                    ) from None
                if status == _UNAUTHORIZED or (status == _FORBIDDEN and key is not None):
                    problem = f"refuses the login (HTTP {status}); see the setting schema_registry"
                elif status != _FORBIDDEN:
                    problem = f"answers with HTTP {status}; check it, and the setting schema_registry_url"
            except Exception as error:  # the client passes on whatever HTTP, TLS, OAuth or JSON raises
                cause = str(error) or type(error).__name__
                problem = f"cannot be reached ({cause}); check it, and the setting schema_registry_url"
            finally:
                self._awaited = key if problem else None
                self.problem = problem and f"the schema registry at {self._url} {problem}"
            if self.problem:
                raise SchemaRegistryUnavailable(self.problem)
