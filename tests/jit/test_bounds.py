"""The fuzzing and the twins again, with every array index in the kernels checked."""

import os
import subprocess
import sys

import pytest

from tests.support.paths import ROOT

pytestmark = pytest.mark.slow

OVERRUN = """
import numpy as np
from streamclf.jit.compiler import lean_kernel
from streamclf.jit.lanes import load, total
lean_kernel(lambda array: total(load(array, 1)))(np.zeros(16, np.float32))
"""


def test_no_kernel_leaves_its_arrays(tmp_path):
    def run(*arguments):
        environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.run(
            [sys.executable, *arguments], cwd=ROOT, env=environment, capture_output=True, text=True
        )

    assert "IndexError" in run("-c", OVERRUN).stderr
    files = [
        "text/test_features",
        "jit/test_perfect_hash",
        "model/test_scoring",
        "model/test_explanation",
        "model/test_file",
        "model/test_deciding_sets",
    ]
    done = run("-m", "pytest", "-q", "-p", "no:cacheprovider", *(f"tests/{name}.py" for name in files))
    assert done.returncode == 0, done.stdout[-4000:]
    done = run("-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/topology/codec", "-k", "agree")
    assert done.returncode == 0 and "7 passed" in done.stdout, done.stdout
