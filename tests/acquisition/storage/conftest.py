import pytest

from tests.tiny_sessions import keeping_copies, record


@pytest.fixture
def disk(tmp_path):
    """Where the second copies go."""
    return tmp_path / "disk"


@pytest.fixture
def kept(tmp_path, disk):
    """A study with second copies, in which participant n has the session numbered n, of two."""
    study = keeping_copies(tmp_path / "study", disk)
    for number in (1, 2):
        record(study, str(number), number)
    return study
