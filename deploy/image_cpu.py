"""Runs as Python starts in the image, and names the processor that numba compiles for.

numba files its cache under the exact processor, and an image does not run where it was built. One name
for all that have AVX2 lets them share the kernels; any other is given code that it is sure to run.
"""

import os

if "NUMBA_CPU_NAME" not in os.environ:
    with open("/proc/cpuinfo") as processors:  # noqa: PTH123 (pathlib would slow every start)
        flags = next((line.split() for line in processors if line.startswith("flags")), [])
    modern = {"abm", "avx2", "bmi1", "bmi2", "f16c", "fma", "movbe"}.issubset(flags)
    os.environ.update(NUMBA_CPU_NAME="x86-64-v3" if modern else "generic", NUMBA_CPU_FEATURES="")
