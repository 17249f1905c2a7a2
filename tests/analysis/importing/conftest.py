import pytest

from analysis.import_choices import ImportChoices
from analysis.importing import import_source
from analysis.session import Session


@pytest.fixture
def bring(study):
    """Imports a source, and gives its sessions."""

    def bring(source, participant=None, **choices):
        done = import_source(
            source, study, participant=participant, choices=ImportChoices(**choices)
        )
        assert not done.failures
        return [Session.open(folder) for folder in done.sessions]

    return bring
