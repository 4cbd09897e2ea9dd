"""The kernels' disk cache, in real processes."""

import os
import shutil
import subprocess
import sys

import pytest

from streamclf.jit.compiler import ABOVE_KERNELS
from tests.support.paths import ROOT
from tests.test_layers import LAYERS

OUTER = """
from streamclf.inner import part
from streamclf.jit.compiler import kernel

@kernel
def whole(x):
    return part(x) + 1
"""
INNER = """
from streamclf.jit.compiler import step
from streamclf.constants import FACTOR

@step
def part(x):
    return x * {} * FACTOR
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "outer.py").write_text(OUTER)
    shutil.copytree(
        ROOT / "streamclf/jit", tmp_path / "streamclf/jit", ignore=shutil.ignore_patterns("__pycache__")
    )
    (tmp_path / "streamclf/__init__.py").touch()
    (tmp_path / "streamclf/inner.py").write_text(INNER.format(2))
    (tmp_path / "streamclf/constants.py").write_text("FACTOR = 1")

    def run(first="", **variables):
        """The kernel's answer, and whether it came from the cache."""
        code = f"{first}\nfrom outer import whole\nprint(whole(10), len(whole.stats.cache_hits))"
        environment = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA")} | variables
        done = subprocess.run(
            [sys.executable, "-B", "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.stderr == ""
        return done.stdout.split()

    return run


def test_the_cache_notices_a_change_in_an_inlined_file_and_damage_to_itself(run, tmp_path):
    assert run() == ["21", "0"]
    assert run() == ["21", "1"]
    (tmp_path / "streamclf/inner.py").write_text(INNER.format(3))
    assert run() == ["31", "0"]
    for path in (tmp_path / "__pycache__").iterdir():
        path.write_bytes(path.read_bytes()[:40])
    assert run() == ["31", "0"]
    assert run() == ["31", "1"]


def test_the_cache_notices_a_constant_in_a_module_without_kernels(run, tmp_path):
    assert run() == ["21", "0"]
    (tmp_path / "streamclf/constants.py").write_text("FACTOR = 5")
    assert run() == ["101", "0"]


def test_the_stamp_leaves_out_only_layers_above_every_kernel():
    assert [name.replace("/", ".") for name in ABOVE_KERNELS] == LAYERS[: len(ABOVE_KERNELS)]
    above = [path for name in ABOVE_KERNELS for path in (ROOT / "streamclf" / name).rglob("*.py")]
    assert above and [path for path in above if "jit.compiler" in path.read_text()] == []


def test_code_that_two_processes_filed_under_one_name_is_not_trusted(run, tmp_path):
    run("from outer import whole; whole(0.5)")
    floats, integers = sorted((tmp_path / "__pycache__").glob("*.nbc"))
    integers.write_bytes(floats.read_bytes())
    assert run() == ["21", "0"]


def test_nowhere_to_write(run, tmp_path):
    # A file where each cache folder would go stops root too, as permissions would not.
    (blocked := tmp_path / "__pycache__").touch()
    assert run(HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == ["21", "0"]


def test_a_full_disk(run, tmp_path):
    assert run("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))") == ["21", "0"]
    assert not list(tmp_path.glob("__pycache__/*.nbc"))
