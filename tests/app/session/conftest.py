import pytest

from app import theme
from tests.at_the_window import Operator


@pytest.fixture
def operator(qtbot, qapp):
    """Someone at the real window, whose session is stopped however the test ends."""
    if not qapp.styleSheet():
        theme.apply(qapp)
    made = Operator(qtbot)
    yield made
    made.go_home()
