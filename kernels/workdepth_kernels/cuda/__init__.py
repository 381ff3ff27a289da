"""The CUDA back end: C++ templates, compiled at run time and launched through CuPy."""
