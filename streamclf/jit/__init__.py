"""numba's set-up, vector lanes and the perfect hash table."""
