import pytest

from analysis.export import export_study
from analysis.export.options import ExportOptions


@pytest.fixture
def export(study, tmp_path):
    """Export the study into a new folder."""

    def run(format="toadstool", **options):
        out = tmp_path / f"out-{len(list(tmp_path.glob('out-*')))}"
        return export_study(study, out, ExportOptions(format=format, **options))

    return run
