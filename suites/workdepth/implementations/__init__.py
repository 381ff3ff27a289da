"""One short adapter per contestant: our kernels and each peer's."""
