"""Lets numba use the image's compiled kernels. By itself it passes over a cache that it cannot write."""

import logging

from numba.core.caching import InTreeCacheLocator


class ReadOnly(InTreeCacheLocator):
    @classmethod
    def from_function(cls, py_func, py_file):
        return cls(py_func, py_file)

    def ensure_cache_path(self):
        # numba asks only when it has just compiled something, and wants to save it.
        logging.getLogger("streamclf").warning(
            "compiled a kernel that the image lacks, at %s:%d", self._py_file, self._lineno
        )
        raise PermissionError(self.get_cache_path())
