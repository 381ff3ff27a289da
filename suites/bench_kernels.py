"""Every row of a sweep. `--sweep`, `--graph`, `--op`, `--width` and `--impl` choose them."""


def test_kernel(measure):
    measure()
