"""What compiling with Numba takes: decorators, a cache, intrinsics and SIMD lanes."""
