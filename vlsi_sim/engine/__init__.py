"""The compiled chip, for many dies at once. `lot`, `entry` and the kernels load Numba."""
