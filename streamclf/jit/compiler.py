"""How streamclf compiles: numba without the GIL, behind a disk cache that may fail."""

import contextlib
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

F = TypeVar("F", bound=Callable[..., Any])

# The layers in docs/architecture.md that are above all compiled code, and so can give it nothing.
ABOVE_KERNELS = (
    "cli",
    "demo",
    "console",
    "serve",
    *(f"topology/{x}" for x in ("client", "trainer", "worker", "runtime")),
)


def _stamp(package: Path) -> bytes:
    """A kernel holds the functions that it inlines and the constants that it reads, from whatever module."""
    digest, above = hashlib.sha256(), {str(package / name) for name in ABOVE_KERNELS}
    for folder, inner, files in os.walk(package):
        inner[:] = sorted(name for name in inner if name != "__pycache__" and f"{folder}/{name}" not in above)
        for name in sorted(files):
            # An editor's lock may be a link to nothing.
            if name.endswith(".py") and name[:-3].isidentifier():
                digest.update(Path(folder, name).read_bytes())
    return digest.digest()


# Taken now, since an upgrade may later change the files under a process that still runs the old code.
_STAMP = _stamp(Path(__file__).parents[1])


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's cache, except that it notices a change elsewhere in the package and never fails a call."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # By content, where numba goes by a file's time, which copying an installation changes.
        own = hashlib.sha256(Path(function.__code__.co_filename).read_bytes()).digest()
        self._cache_file._source_stamp = _STAMP, own, numba.config.BOUNDSCHECK

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first load its whole compiler, scipy.linalg with it: half a second that
        # machine code from the disk does not need.
        rtsys.initialize(context)
        try:
            loaded = self._load_overload(signature, context)
            # Two processes that compile for different types at once can file their code under one name.
            return loaded if loaded and loaded.signature.args == tuple(signature) else None
        except Exception:  # a cache file that is cut short can raise anything
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, data: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, data)


def kernel(function: F, **options: Any) -> F:
    """Compile on first call. With nowhere to keep the result, each process compiles for itself."""
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    if not numba.config.DISABLE_JIT:
        with contextlib.suppress(RuntimeError, OSError):
            compiled._cache = _Cache(function)
    return cast(F, compiled)


def lean_kernel(function: F) -> F:
    """A kernel that allocates nothing, and so is spared an atomic count for each array that it passes on."""
    return kernel(function, _nrt=False)


def step(function: F) -> F:
    """A part of lean kernels, which is inlined into them and cannot be called from Python."""
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(F, numba.njit(error_model="numpy", **options)(function))
