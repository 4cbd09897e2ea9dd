"""Messages in and out. Compiled kernels are the fast path for JSON."""
