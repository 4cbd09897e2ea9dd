"""How streamclf compiles: numba without the GIL, behind a disk cache that may fail."""

import contextlib
import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

F = TypeVar("F", bound=Callable[..., Any])


def _sources(module: str, found: set[str]) -> set[str]:
    """The module and all those whose compiled functions it can reach."""
    if module not in found and module in sys.modules:
        found.add(module)
        for value in list(vars(sys.modules[module]).values()):
            if type(value).__module__.startswith("numba.") and hasattr(value, "__wrapped__"):
                _sources(value.__wrapped__.__module__, found)
    return found


@cache
def _stamp(module: str) -> bytes:
    files = (sys.modules[name].__file__ for name in sorted(_sources(module, {__name__})))
    return hashlib.sha256(b"".join(Path(file).read_bytes() for file in (*files, __file__) if file)).digest()


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's cache, except that it notices a change in an inlined file and never fails a call."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first load its whole compiler, scipy.linalg with it: half a second that
        # machine code from the disk does not need.
        rtsys.initialize(context)
        try:
            self._cache_file._source_stamp = _stamp(self._py_func.__module__), numba.config.BOUNDSCHECK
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
