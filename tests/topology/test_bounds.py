"""The worker's own kernels, fuzzed again with numba's bounds checks on."""

import os
import subprocess
import sys

from tests.support.needs import ROOT


def test_no_kernel_leaves_its_arrays(tmp_path):
    fuzzers = ["tests/topology/test_intake.py", "tests/topology/test_rendering.py", "-k", "agree"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *fuzzers],
        cwd=ROOT,
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "2 passed" in done.stdout, done.stdout
