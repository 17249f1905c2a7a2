import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from acquisition.storage.session_reader import load_session, ram_blocks
from analysis.export import export_study
from analysis.export.formats import FORMATS
from analysis.export.options import ExportOptions
from analysis.verify import verify_session
from protocol.errors import LabError
from tests.synthetic import make_session

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize(("version", "game"), [(1, "mario"), (2, "endless")])
def test_a_session_of_each_released_format_opens_whole(study, tmp_path, version, game):
    """Every later version must pass this with the fixtures unchanged."""
    fixture = ROOT / f"tests/fixtures/format-{version}"
    session = load_session(fixture)
    assert (session.info.participant, session.info.simulated) == ("1", True)
    assert set(session.streams) == {"bvp", "eda", "acc", "temp"}
    with h5py.File(fixture / "session.h5", locking=False) as file:
        assert file.attrs["format_version"] == version
        assert np.array_equal(np.concatenate(list(ram_blocks(fixture))), file["game/ram"])
        assert np.array_equal(session.streams["bvp"].stamps.arrival, file["streams/bvp/arrival"])
        assert len(session.video.time) == len(file["video/time"]) > 0
        assert len(session.events) == len(file["events/time"])
    assert verify_session(fixture) == []
    shutil.copytree(fixture, study.new_session_path("1"))
    for name in (name for name, each in FORMATS.items() if each.only_game in (None, game)):
        options = ExportOptions(format=name, include_simulated=True)
        assert export_study(study, tmp_path / name, options).participants == ["1"]


def test_the_manuals_example_runs(study, monkeypatch, capsys):
    example = re.search(
        r"```python\n(.*?)```", (ROOT / "docs/session-file.md").read_text("utf-8"), re.S
    )
    monkeypatch.chdir(make_session(study, video=False))
    exec(example[1])
    assert capsys.readouterr().out.startswith("Death at 13.75 s: BVP spans 100.0")


def test_a_later_format_is_refused_with_a_remedy(study):
    folder = make_session(study, frames=0, video=False)
    with h5py.File(folder / "session.h5", "r+") as file:
        file.attrs["format_version"] = 4
    with pytest.raises(LabError, match="Update Toadstool Lab"):
        load_session(folder)
