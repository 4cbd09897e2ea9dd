"""What some tests need from the machine. A missing thing skips them, except in CI, where it fails them."""

import os
import shutil

import pytest

from tests.support.paths import SHARED


def need(present, reason):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name):
    path = shutil.which(name)
    need(path, f"{name} is not on PATH")
    return path


def shared(name):
    """Public data beside the checkout. `.ci/run` says when it is absent; no clone has to have it."""
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"the public data in ../shared/{name} is not beside this checkout")
    return path
