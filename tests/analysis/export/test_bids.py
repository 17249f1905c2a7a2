import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from analysis.annotations import Mark, Trace, save_marks, save_trace
from tests.analysis.export.reading import validated
from tests.awkward import cut, oddities
from tests.synthetic import make_session


def test_the_official_validator_finds_no_error(study, export):
    folder = make_session(study, frames=120)
    save_marks(folder, [Mark(2, 3, "scratched\tthe wrist")])
    save_trace(folder, Trace("山田", np.array([12.0, 13]), np.array([0.0, -1])))
    make_session(study, "odd_one", frames=6, video=False, edit=oddities, simulated=True)

    def bare(session):
        session.streams.clear()
        session.events.clear()

    make_session(study, "bare", frames=0, video=False, edit=bare, answers={})
    out = export("bids", include_simulated=True, include_free_text=True).path

    assert len(validated(out)["subjects"]) == 3


def test_signals_and_events_share_a_clock_and_gaps_are_not_filled(study, export):
    def lose(session):
        eda = cut(session.streams["eda"], 5, 6)
        eda.time += 0.125
        eda.gaps += 0.125
        session.streams["eda"] = eda

    save_marks(make_session(study, frames=6, video=False, edit=lose), [Mark(2, 3.5, "moved")])
    stem = export("bids", include_free_text=True).path / "sub-1" / "beh" / "sub-1_task-mario"

    sidecar = json.loads(Path(f"{stem}_recording-eda_physio.json").read_bytes())
    assert (sidecar["StartTime"], sidecar["SamplingFrequency"]) == (0.125, 4)
    assert sidecar["eda"]["Units"] == "µS"
    eda = pd.read_table(f"{stem}_recording-eda_physio.tsv.gz", header=None)[0]
    assert np.flatnonzero(eda.isna()).tolist() == [20, 21, 22, 23]
    assert eda[24] == pytest.approx(2.06)
    events = pd.read_table(f"{stem}_events.tsv").iloc[:, :4].to_numpy().tolist()
    assert events == [
        [1, 10, "phase", "baseline"],
        [2, 1.5, "marked_bad", "moved"],
        [4.875, 1.25, "gap", "eda"],
        [12, 0.1, "phase", "play"],
    ]
    assert pd.read_table(f"{stem}_acq-frames_beh.tsv").iloc[3].tolist() == [12.05, 3, 130]
