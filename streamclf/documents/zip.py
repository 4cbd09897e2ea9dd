"""A zip archive's members, unpacked within the limit."""

from io import BytesIO
from zipfile import BadZipFile, ZipFile

from streamclf.documents.limits import Limits, too_large
from streamclf.errors import ExtractionError


class Archive:
    def __init__(self, data: bytes, limits: Limits) -> None:
        try:
            self._zip = ZipFile(BytesIO(data))
        except BadZipFile:
            raise ExtractionError("corrupt", "the DOCX, ODT or zip file is cut off or damaged") from None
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
        if entry.flag_bits & 1:
            raise ExtractionError("encrypted", "the archive needs a password; save a copy without one")
        self._left -= entry.file_size
        if self._left < 0:
            raise too_large("the document's unpacked size", self._limit)
        # Asking for the declared size keeps a member that lies about it from unpacking further.
        with self._zip.open(entry) as member:
            return member.read(entry.file_size + 1)
