"""The kernels' disk cache, in real processes."""

import os
import subprocess
import sys

import pytest

OUTER = """
from inner import part
from streamclf.jit.compiler import kernel

@kernel
def whole(x):
    return part(x) + 1
"""
INNER = """
from streamclf.jit.compiler import step

@step
def part(x):
    return x * {}
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "outer.py").write_text(OUTER)
    (tmp_path / "inner.py").write_text(INNER.format(2))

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
    (tmp_path / "inner.py").write_text(INNER.format(3))
    assert run() == ["31", "0"]
    for path in (tmp_path / "__pycache__").iterdir():
        path.write_bytes(path.read_bytes()[:40])
    assert run() == ["31", "0"]
    assert run() == ["31", "1"]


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
