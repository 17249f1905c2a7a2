import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from acquisition.events import Event
from acquisition.markers import Interval
from analysis.annotations import Mark, Trace, save_intervals, save_marks, save_trace
from tests import physiology
from tests.awkward import cut, stream_of
from tests.synthetic import make_session, wristband


@pytest.fixture
def table(export):
    def read(rate):
        out = export("table", table_rate=rate, table_file="parquet").path
        return pd.read_parquet(out / "table.parquet").set_index("time")

    return read


def test_rows_show_samples_gaps_marks_phases_and_arousal(study, table):
    def edit(session):
        session.streams["eda"] = cut(session.streams["eda"], 5, 6)
        session.events.append(Event(2.01, "note", "sneezed"))

    folder = make_session(study, frames=120, video=False, edit=edit)
    save_marks(folder, [Mark(3, 3.1)])
    save_trace(folder, Trace("1", np.array([12, 12.5, 13]), np.array([0.0, 2, -1]), True))
    rows, recorded = table(64), wristband(16)

    assert rows.bvp.tolist() == recorded["bvp"].values.tolist()
    assert set(rows.eda.dropna()) <= set(recorded["eda"].values)
    assert rows.eda.loc[5:5.75].isna().all()
    assert rows.eda_gap.tolist() == rows.eda.isna().tolist()
    assert rows.index[rows.marked_bad].tolist() == [3 + k / 64 for k in range(7)]
    assert rows.phase.fillna("").loc[[0, 1, 11, 12]].tolist() == ["", "baseline", "", "play"]
    assert rows.events[2] == "note"
    assert rows.arousal_self.loc[[12.25, 12.75, 13]].tolist() == [0, 2, -1]
    assert rows.arousal_self.loc[:11.9].isna().all()
    assert rows.loc[13, ["frame", "stage", "buttons"]].tolist() == [60, "1-1", 130]
    assert rows.frame.dropna().index[[0, -1]].tolist() == [12, 14 - 1 / 64]


def test_a_low_rate_aliases_nothing_and_loses_no_tap_gap_or_pause(study, table):
    def edit(session):
        time = np.arange(64 * 100) / 64
        wave = np.sin(2 * np.pi * 0.05 * time) + 5 * np.cos(2 * np.pi * 1.1 * time)
        session.streams["bvp"] = replace(session.streams["bvp"], time=time, values=wave)
        step = stream_of("eda", 4, np.arange(400) / 4, np.repeat([1.0, 9], [201, 199]), "µS")
        session.streams["eda"] = cut(step, 50.25, 50.75)
        session.game.action[:] = 0
        session.game.action[31] = 1
        session.game.time[60:] += 3

    make_session(study, frames=120, video=False, edit=edit)
    rows = table(1)

    slow = np.sin(2 * np.pi * 0.05 * rows.index.to_numpy())
    assert rows.bvp.to_numpy()[5:-5] == pytest.approx(slow[5:-5], abs=0.03)
    assert rows.eda.tolist() == [1] * 51 + [9] * 49
    assert rows.index[rows.eda_gap].tolist() == [50]
    assert rows.buttons.dropna().to_dict() == {12: 1, 16: 0}
    assert rows.ibi.dropna().to_numpy() == pytest.approx(1 / 1.1, abs=0.03)


def test_csv_equals_parquet_and_other_units_get_columns_of_their_own(study, export):
    def in_kelvin(session):
        session.streams["temp"] = stream_of("temp", 4, [1, 1.25], [305.0, 305.1], "K")

    make_session(study, "a", frames=6, video=False)
    make_session(study, "山田", frames=0, video=False, edit=in_kelvin)
    text, binary = export("table").path, export("table", table_file="parquet").path

    rows = pd.read_csv(text / "table.csv")
    numbers = rows.select_dtypes("number").dropna(axis=1, how="all")
    same = pd.read_parquet(binary / "table.parquet")[numbers.columns]
    np.testing.assert_array_equal(numbers, same)
    assert set(rows.participant[rows.temp.notna()]) == {"a"}
    assert set(rows.participant[rows.temp_K.notna()]) == {"山田"}
    assert json.loads((text / "columns.json").read_bytes())["columns"]["temp_K"]["unit"] == "K"


def test_named_intervals_reach_the_table_and_the_events(study, export):
    def edit(session):
        session.events += [Event(2, "marker", "task_start"), Event(4, "marker", "task_end")]

    folder = make_session(study, frames=6, video=False, edit=edit)
    save_intervals(folder, [Interval("=calm", 3, 5, baseline=True)])
    out = export("table", table_rate=1, include_free_text=True).path
    assert pd.read_csv(out / "table.csv", index_col="time").intervals.dropna().to_dict() == {
        2: "task",
        3: "task; =calm (baseline)",
        4: "'=calm (baseline)",
    }
    (file,) = export("bids").path.rglob("*_events.tsv")
    events = pd.read_csv(file, sep="\t").query("trial_type == 'interval'")
    assert events[["onset", "duration"]].to_numpy().tolist() == [[2, 2], [3, 2]]
    assert re.fullmatch(r"task interval_[0-9a-f]{6} \(baseline\)", " ".join(events.detail))


def test_beats_that_were_recovered_from_motion_are_flagged(study, table):
    def edit(session):
        session.streams = {"bvp": physiology.pulse(), "acc": physiology.wrist()}
        shaking = np.random.default_rng(0).normal(0, 10, (1600, 3))
        session.streams["acc"].values[3200:4800] += shaking

    make_session(study, frames=0, video=False, edit=edit)
    rows = table(4)
    assert rows.ibi.notna().tolist() == rows.ibi_recovered.notna().tolist()
    flags = rows.ibi_recovered.dropna()
    assert (set(flags.loc[:95]), set(flags.loc[102:148])) == ({0}, {1})
