import pytest


@pytest.fixture(autouse=True)
def autograd():
    """A torch peer that an earlier test set up in this process has switched it off."""
    with pytest.importorskip("torch").enable_grad():
        yield
