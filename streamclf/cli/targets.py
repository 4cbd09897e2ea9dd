"""A check on the file that a command will write, made before the long work."""

import os
from collections.abc import Callable
from pathlib import Path

from streamclf.errors import SettingsError


def check_target(path: Path, kind: str, is_ours: Callable[[bytes], bool]) -> None:
    """Only a file of the same kind, which `is_ours` knows by its start, may be replaced: never a corpus."""
    folder = path.resolve().parent
    if path.is_dir():
        raise SettingsError(f"{path} is a folder; name the {kind}'s file")
    if not folder.is_dir() or not os.access(path if path.exists() else folder, os.W_OK):
        raise SettingsError(f"cannot save the {kind} as {path}: the place is missing or cannot be written")
    if path.is_file():
        with path.open("rb") as old:
            start = old.read(1024)
        if start and not is_ours(start):
            raise SettingsError(
                f"{path} is there already and is not a {kind}; remove it or choose another name"
            )
