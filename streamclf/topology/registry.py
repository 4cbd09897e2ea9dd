"""The models topic: every kept version, its verdict, and which one is live."""

import threading
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal, TypeVar

from pydantic import BaseModel, ValidationError

from streamclf.errors import ModelError
from streamclf.kafka.model_log import ModelLog, Stored
from streamclf.kafka.publisher import Publisher
from streamclf.learning.evaluation import Evaluation
from streamclf.topology.judgement import Judgement, Shift
from streamclf.topology.topics import Topology

if TYPE_CHECKING:
    from streamclf.model import Model

FORMAT = 2
"""Only a manifest differs from format 1: its model's chunks are in the chunks topic."""
_MANIFEST = "manifest/"
_CURVE_POINTS = 200
# However many candidates are refused, this many earlier live versions stay to roll back to.
_KEPT_FOR_ROLLBACK = 3

Verdict = Literal["passed", "refused", "held", "published"]


class Record(BaseModel):
    format: int = 1


class Stop(BaseModel):
    """The gate's verdict on a version that passed later, once a person had accepted its feedback."""

    time: datetime
    verdict: Verdict
    reason: str


class Manifest(Record):
    version: str
    time: datetime
    verdict: Verdict
    """`published` came from a file; `held` would have replaced such a model without having its corpus."""
    reason: str
    recipe: str
    examples: int
    labels: list[str]
    multi_label: bool = False
    scores: Evaluation | None = None
    """Out of fold. A model from a file has none."""
    anchor: int = 0
    """The gate trusts feedback up to this serial number."""
    judgement: Judgement | None = None
    overruled: Stop | None = None
    chunks: int
    size: int
    sha256: str


class Live(Record):
    version: str
    earlier: list[str] = []


class Rollback(Record):
    """A person's rollback. It has a key of its own, so that no write by the trainer can undo it."""

    version: str


class Point(BaseModel):
    time: datetime
    examples: int
    accuracy: float


class Trained(Record):
    fingerprint: str = ""
    """Of the training set that the trainer last finished with."""
    curve: list[Point] = []


class Catalogue(BaseModel):
    versions: list[Manifest]
    """Newest first."""
    pointer: Live | None
    hold: Rollback | None
    trained: Trained

    @property
    def live(self) -> str | None:
        chosen = self.hold or self.pointer
        return chosen.version if chosen else None

    @property
    def earlier(self) -> list[str]:
        """The kept versions that were live before the live one, latest first."""
        line = [self.pointer.version, *self.pointer.earlier] if self.pointer else []
        after = line.index(self.live) + 1 if self.live in line else 0
        return [version for version in line[after:] if self.find(version)]

    @property
    def after_release(self) -> str | None:
        """What ending the rollback would make live: the newest version that passed, or came from a file."""
        if not self.hold:
            return self.live
        sound = (found.version for found in self.versions if found.verdict in ("passed", "published"))
        return next(sound, self.hold.version)

    def shifts_behind(self, reason: str) -> list[Shift]:
        """What the model would have changed that feedback was set aside for, with this reason."""
        stopped = (found.judgement for found in self.versions if found.version in reason)
        return next((judgement.shifts for judgement in stopped if judgement), [])

    def find(self, version: str | None) -> Manifest | None:
        return next((manifest for manifest in self.versions if manifest.version == version), None)


_Kind = TypeVar("_Kind", bound=Record)


class Registry:
    """Safe to share between threads, if nothing else uses its publisher meanwhile."""

    def __init__(self, topology: Topology, publisher: Publisher) -> None:
        self._topic = topology.settings.models_topic
        self._keep = topology.settings.keep_models
        self._log = ModelLog(topology.reader, publisher, self._topic, topology.settings.chunks_topic)
        self._lock = threading.RLock()
        self._catalogue: Catalogue | None = None
        self.problems: list[str] = []
        """Records that could not be read, and so count as absent."""

    def catalogue(self) -> Catalogue:
        """The same object for as long as the topic does not change."""
        with self._lock:
            known, self._catalogue = self._catalogue, None
            if self._log.refresh() or known is None:
                records, self.problems = self._log.records(), []
                manifests = (
                    self._parse(Manifest, key, records) for key in records if key.startswith(_MANIFEST)
                )
                known = Catalogue(
                    versions=sorted(filter(None, manifests), key=lambda found: found.time, reverse=True),
                    pointer=self._parse(Live, "live", records),
                    hold=self._parse(Rollback, "hold", records),
                    trained=self._parse(Trained, "trained", records) or Trained(),
                )
            self._catalogue = known
            return known

    def record(self, key: str) -> bytes | None:
        """A record that is kept beside the models, as the rules are."""
        with self._lock:
            self.catalogue()
            return self._log.records().get(key)

    def put_record(self, key: str, value: bytes) -> None:
        with self._lock:
            self._log.put(key, value)

    def load(self, version: str | None = None) -> "Model":
        """That version, or the live one."""
        from streamclf.model import Model

        with self._lock:
            found = self._manifest(version)
            data = self._log.read(found.version, Stored(found.chunks, found.size, found.sha256))
        return Model.from_bytes(data)

    def store(
        self,
        model: "Model",
        verdict: Verdict,
        reason: str,
        scores: Evaluation | None = None,
        anchor: int = 0,
        judgement: Judgement | None = None,
    ) -> None:
        """Keep a version without making it live."""
        with self._lock:
            before = self.catalogue().find(model.version)
            overruled = before.overruled if before else None
            if before and before.verdict in ("refused", "held") and verdict in ("passed", "published"):
                overruled = Stop(time=before.time, verdict=before.verdict, reason=before.reason)
            manifest = Manifest(
                format=FORMAT,
                version=model.version,
                time=datetime.now(UTC),
                verdict=verdict,
                reason=reason,
                recipe=model.recipe,
                examples=model.examples,
                labels=list(model.labels),
                multi_label=model.multi_label,
                scores=scores,
                anchor=anchor,
                judgement=judgement,
                overruled=overruled,
                **self._log.write(model.version, model.to_bytes())._asdict(),
            )
            self._put(_MANIFEST + model.version, manifest)

    def restore(self, model: "Model") -> None:
        """Write a kept version's file again, into a chunks topic that has lost it."""
        with self._lock:
            if self.catalogue().find(model.version):
                self._log.write(model.version, model.to_bytes())

    def point_at(self, version: str) -> None:
        """Make a stored version live, as soon as no rollback holds another."""
        with self._lock:
            pointer = self.catalogue().pointer
            line = [pointer.version, *pointer.earlier] if pointer else []
            self._put("live", Live(version=version, earlier=[v for v in line if v != version][: self._keep]))

    def mark_trained(self, fingerprint: str, point: Point | None = None) -> None:
        with self._lock:
            curve = [*self.catalogue().trained.curve, *filter(None, [point])]
            if len(curve) > _CURVE_POINTS:
                curve = curve[:-1:2] + curve[-1:]
            self._put("trained", Trained(fingerprint=fingerprint, curve=curve))
            self._prune()

    def publish(self, model: "Model") -> str:
        """Make a model that was trained elsewhere live, and return its version."""
        with self._lock:
            self.store(model, "published", "published from a file")
            self._choose(model.version)
            self._prune()
        return model.version

    def promote(self, version: str) -> str:
        """Make a kept version live, whatever its verdict. This ends a rollback."""
        with self._lock:
            self._choose(version := self._whole(version))
        return version

    def rollback(self, version: str | None = None) -> str:
        """Hold the workers on that version, or on the one before the live one, until `release`."""
        with self._lock:
            version = version or next(iter(self.catalogue().earlier), None)
            if version is None:
                raise ModelError("there is no earlier model to roll back to", code="no_earlier_model")
            version = self._whole(version)
            self._put("hold", Rollback(version=version))
        return version

    def release(self) -> str | None:
        """End a rollback, and return the version that is live then: the catalogue's `after_release`."""
        with self._lock:
            catalogue = self.catalogue()
            if catalogue.hold and (version := catalogue.after_release):
                if not (catalogue.pointer and catalogue.pointer.version == version):
                    self.point_at(version)
                self._log.put("hold", None)
            return self.catalogue().live

    def _choose(self, version: str) -> None:
        self.point_at(version)
        self._log.put("hold", None)

    def _whole(self, version: str) -> str:
        """Its full name. Raises ModelError where no worker could load it."""
        found = self._manifest(version)
        self._log.read(found.version, Stored(found.chunks, found.size, found.sha256))
        return found.version

    def _manifest(self, version: str | None) -> Manifest:
        catalogue = self.catalogue()
        version = version or catalogue.live
        if version is None:
            raise ModelError("no model is live yet; teach a corpus, or publish a model file")
        found = [manifest for manifest in catalogue.versions if manifest.version.startswith(version)]
        if len(found) != 1:
            raise ModelError(
                f"{self._topic} holds {len(found) or 'no'} models whose version starts with {version}; "
                "`streamclf models list` shows them",
                code="no_such_model",
                version=version,
            )
        return found[0]

    def _prune(self) -> None:
        catalogue = self.catalogue()
        versions = [manifest.version for manifest in catalogue.versions]
        needed = [chosen.version for chosen in (catalogue.pointer, catalogue.hold) if chosen]
        needed += catalogue.earlier[: min(_KEPT_FOR_ROLLBACK, self._keep - 1)]
        keep = {*versions[: self._keep], *needed, catalogue.after_release}
        doomed = set(versions) - keep
        for version in doomed:
            self._log.put(_MANIFEST + version, None)
        # A manifest that this release cannot read still owns its chunks.
        listed = {key.removeprefix(_MANIFEST) for key in self._log.records()}
        self._log.delete_chunks(doomed, keep=listed)

    def _put(self, key: str, record: Record) -> None:
        self._log.put(key, record.model_dump_json().encode())

    def _parse(self, kind: type[_Kind], key: str, records: dict[str, bytes]) -> _Kind | None:
        if key not in records:
            return None
        try:
            if Record.model_validate_json(records[key]).format > FORMAT:
                raise ModelError(
                    f"a newer streamclf wrote the record {key} in {self._topic}; upgrade this one"
                )
            return kind.model_validate_json(records[key])
        except ValidationError:
            self.problems.append(f"the record {key} in {self._topic} is damaged")
            return None
