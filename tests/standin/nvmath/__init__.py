"""A stand-in for the cuSPARSE bindings, which the real ones would hand host pointers to."""
