"""Installed outside the checkout, the demo works."""

import os
import subprocess
import sys
from importlib import metadata

import pytest
from packaging.requirements import Requirement

from tests.deploy.image import built, run
from tests.support.needs import need, program
from tests.support.paths import ROOT
from tests.support.ports import free_ports

pytestmark = pytest.mark.slow


def assert_story(said):
    assert "checkup.docx" in said and "launch.pdf" in said
    assert said.count("✗") == 1 and said.count("✓ 天气") == 2


def test_from_a_wheel():
    """The Dockerfile's steps build one, and install it with the extra `registry` in a clean venv."""
    image = built()
    assert image.wheel.endswith("-py3-none-any.whl")
    assert_story(image.run(["streamclf", "demo", "--once"]).stdout)


def link_dependencies(distribution, packages, extras=(), linked=None):
    """What pip would install beside it, as links to this environment's copies."""
    linked = set() if linked is None else linked
    for needed in map(Requirement, distribution.requires or ()):
        wanted = not needed.marker or any(needed.marker.evaluate({"extra": name}) for name in ("", *extras))
        if wanted and (mark := (needed.name, *sorted(needed.extras))) not in linked:
            linked.add(mark)
            found = metadata.distribution(needed.name)
            for name in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
                if not (packages / name).exists():
                    (packages / name).symlink_to(found.locate_file(name))
            link_dependencies(found, packages, needed.extras, linked)


def test_from_a_git_url_with_no_extra(tmp_path):
    """Of what is committed, with no kernel compiled yet, and nothing beside it but what it declares."""
    head = subprocess.run([program("git"), "rev-parse", "--show-prefix"], cwd=ROOT, capture_output=True)
    need(head.returncode == 0 and not head.stdout.strip(), "this checkout is not a git repository")
    venv = tmp_path / "venv"
    run([sys.executable, "-m", "venv", "--without-pip", venv])
    (packages,) = venv.glob("lib/python*/site-packages")
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin" / "python"]
    run([*pip, "install", "--no-deps", f"git+{ROOT.as_uri()}"], cwd=tmp_path)
    link_dependencies(metadata.Distribution.at(*packages.glob("streamclf-*.dist-info")), packages)
    run([*pip, "check"], cwd=tmp_path)

    options = {"cwd": tmp_path, "env": {"PATH": os.defpath, "HOME": str(tmp_path)}}
    where = run([venv / "bin" / "python", "-c", "import streamclf; print(streamclf.__file__)"], **options)
    assert where.stdout.startswith(str(packages))
    assert_story(run([venv / "bin" / "streamclf", "demo", "--once"], **options).stdout)
    assert list(tmp_path.glob(".local/share/streamclf/demo/*.sqlite"))

    # The extras are really absent, and asking for one gives the command that installs it.
    assert not {"google", "httpx", "PIL", "torch", "pytest"} & {path.name for path in packages.iterdir()}
    [port] = free_ports(1)
    (tmp_path / "scan.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    for extra, arguments in {
        "ocr": ["extract", "scan.png"],
        "registry": [
            "trainer",
            f"--brokers=127.0.0.1:{port}",
            f"--set=schema_registry_url=http://127.0.0.1:{port}",
        ],
    }.items():
        done = subprocess.run([venv / "bin" / "streamclf", *arguments], capture_output=True, **options)
        assert done.returncode and f"'streamclf[{extra}]'".encode() in done.stderr, done.stderr
