"""Whole jobs built on the kernels. Each is an operation of the same runner."""
