"""The released commit, installed from this clone's history. It runs on our own dependencies."""

import functools
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from tests.support.needs import need, program
from tests.support.paths import ROOT

COMMIT = "8ec0151"


@functools.cache
def variables():
    """The environment variables that make a Python process import the released streamclf."""
    known = subprocess.run([program("git"), "cat-file", "-e", COMMIT], cwd=ROOT, capture_output=True)
    need(known.returncode == 0, f"this clone lacks the released commit {COMMIT}")
    folder = ROOT / ".cache" / f"released-{COMMIT}"
    if not folder.exists():
        folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", "new"]
            subprocess.run([*pip, f"git+{ROOT.as_uri()}@{COMMIT}"], cwd=scratch, check=True)
            with suppress(OSError):  # another test process was quicker
                Path(scratch, "new").rename(folder)
    return {"PYTHONPATH": str(folder)}
