"""The few things that kernels need and Numba does not have. Nothing here knows about chips."""
