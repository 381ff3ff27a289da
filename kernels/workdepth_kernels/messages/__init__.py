"""Custom messages: a Python function is traced to a formula, which Numba fuses into a kernel."""
