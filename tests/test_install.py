"""Installed outside the checkout, the demo works."""

import os
import subprocess
import sys

import pytest

from tests.deploy.image import built, run
from tests.support.needs import need, program
from tests.support.paths import ROOT

pytestmark = pytest.mark.slow


def assert_story(said):
    assert "checkup.docx" in said and "launch.pdf" in said
    assert said.count("✗") == 1 and said.count("✓ 天气") == 2


def test_from_a_wheel():
    """The Dockerfile's steps build one, and install it with its dependencies in a clean venv."""
    image = built()
    assert image.wheel.endswith("-py3-none-any.whl")
    assert_story(image.run(["streamclf", "demo", "--once"]).stdout)


def test_from_a_git_url(tmp_path):
    """Of what is committed, with no kernel compiled yet. The dependencies are the clean venv's."""
    head = subprocess.run([program("git"), "rev-parse", "--show-prefix"], cwd=ROOT, capture_output=True)
    need(head.returncode == 0 and not head.stdout.strip(), "this checkout is not a git repository")
    image, venv = built(), tmp_path / "venv"
    run([image.python, "-m", "venv", "--without-pip", venv])
    (packages,) = venv.glob("lib/python*/site-packages")
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin" / "python"]
    run([*pip, "install", "--no-deps", f"git+{ROOT.as_uri()}"], cwd=tmp_path)
    (packages / "dependencies.pth").write_text(str(image.packages))
    run([*pip, "check"], cwd=tmp_path)

    options = {"cwd": tmp_path, "env": {"PATH": os.defpath, "HOME": str(tmp_path)}}
    where = run([venv / "bin" / "python", "-c", "import streamclf; print(streamclf.__file__)"], **options)
    assert where.stdout.startswith(str(packages))
    assert_story(run([venv / "bin" / "streamclf", "demo", "--once"], **options).stdout)
    assert list(tmp_path.glob(".local/share/streamclf/demo/*.sqlite"))
