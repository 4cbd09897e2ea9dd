"""A zip archive's members, unpacked within the limit."""

import posixpath
from io import BytesIO
from urllib.parse import unquote
from zipfile import BadZipFile, ZipFile, ZipInfo

from streamclf.documents.limits import Limits, too_large
from streamclf.documents.markup import parse_xml
from streamclf.errors import ExtractionError


class Archive:
    def __init__(self, data: bytes, limits: Limits) -> None:
        try:
            self._zip = ZipFile(BytesIO(data))
        except BadZipFile:
            raise ExtractionError("corrupt", "the Office, OFD or zip file is cut off or damaged") from None
        # Part names are caseless, and some Windows tools write them with backslashes.
        self._members = {entry.filename.replace("\\", "/").lower(): entry for entry in self._zip.infolist()}
        self._limit = self._left = limits.unpacked_bytes

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._members

    def holds(self, prefix: str) -> bool:
        return any(name.startswith(prefix.lower()) for name in self._members)

    def read(self, name: str) -> bytes:
        if name not in self:
            raise ExtractionError("corrupt", f"the document lacks its part {name[:80]}")
        entry = self._members[name.lower()]
        self._admit(entry)
        # Asking for the declared size keeps a member that lies about it from unpacking further.
        with self._zip.open(entry) as member:
            return member.read(entry.file_size + 1)

    def admit_all(self, suffixes: tuple[str, ...]) -> None:
        """Hold these members to the limit, for a library that unpacks them itself."""
        for name, entry in self._members.items():
            if name.endswith(suffixes):
                self._admit(entry)

    def _admit(self, entry: ZipInfo) -> None:
        if entry.flag_bits & 1:
            raise ExtractionError("encrypted", "the archive needs a password; save a copy without one")
        self._left -= entry.file_size
        if self._left < 0:
            raise too_large("the document's unpacked size", self._limit)

    def links(self, part: str) -> dict[str, tuple[str, str]]:
        """The parts that a part of an Office file refers to: for each link's id, its role and its target."""
        folder, name = posixpath.split(part)
        index = posixpath.join(folder, "_rels", f"{name}.rels")
        found = {}
        for link in parse_xml(self.read(index)) if index in self else ():
            if link.get("TargetMode") != "External":
                target = located(link.get("Target", ""), part)
                role = link.get("Type", "").rpartition("/")[2]
                found[link.get("Id")] = role, target if target in self else unquote(target)
        return found

    def main_part(self, usual: str) -> str:
        return dict(self.links("").values()).get("officeDocument", usual)


def located(path: str, named_in: str) -> str:
    """The member that a path means, which is relative to the member that names it."""
    path = path.strip().replace("\\", "/")
    return posixpath.normpath(posixpath.join(posixpath.dirname(named_in), path)).lstrip("/")
