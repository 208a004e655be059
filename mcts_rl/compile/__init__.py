"""Every use of Numba's internals. Start with `jit`."""
