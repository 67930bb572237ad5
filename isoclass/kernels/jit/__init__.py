"""Compiling, caching and calling kernels. Only this folder touches numba and llvmlite."""
