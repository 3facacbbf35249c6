"""Allocates and wires the blocks that the kernels work on. Whatever is ideal is left off."""
