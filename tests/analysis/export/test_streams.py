"""What a lab's other devices send arrives whole, and a measure is the same everywhere."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from acquisition.devices.signals import variant
from tests.awkward import stream_of
from tests.physiology import pulse
from tests.synthetic import make_session


@pytest.fixture
def with_streams(study):
    def make(*streams, frames=0):
        def edit(session):
            session.streams |= {stream.spec.name: stream for stream in streams}

        make_session(study, frames=frames, video=False, edit=edit)

    return make


def table(export, **options):
    out = export("table", table_file="parquet", **options).path
    columns = json.loads((out / "columns.json").read_bytes())["columns"]
    return pd.read_parquet(out / "table.parquet").set_index("time"), columns


def physio(out, name):
    stem = out / "sub-1" / "beh" / f"sub-1_task-mario_recording-{name}_physio"
    sidecar = json.loads(stem.with_suffix(".json").read_bytes())
    return pd.read_table(stem.with_suffix(".tsv.gz"), names=sidecar["Columns"]), sidecar


def test_a_channel_without_numbers_costs_no_other_and_each_keeps_its_unit(with_streams, export):
    values = np.c_[np.arange(40.0), np.full(40, np.nan), np.full(40, 3.5)]
    spec = {"channels": ("x", "dead", "pupil"), "channel_units": ("px", "", "mm"), "role": "eyes"}
    with_streams(stream_of("eyes", 4, np.arange(40) / 4, values, "", **spec))

    rows, columns = table(export, table_rate=4)
    assert rows.eyes_x.dropna().tolist() == list(range(40))
    assert not rows.eyes_gap.loc[:9.75].any()
    assert (columns["eyes_x"]["unit"], columns["eyes_pupil"]["unit"]) == ("px", "mm")
    samples, sidecar = physio(export("bids").path, "eyes")
    np.testing.assert_array_equal(samples, values)
    assert (sidecar["eyes_x"]["Units"], sidecar["eyes_pupil"]["Units"]) == ("px", "mm")
    (file,) = export().path.rglob("stream.eyes.csv")
    np.testing.assert_array_equal(pd.read_csv(file).iloc[:, 1:], values)


def test_a_stream_that_declares_25_hz_and_delivers_99_loses_no_sample(with_streams, export):
    with_streams(stream_of("belt", 25, np.arange(990) / 99, np.arange(990.0), role="belt"))
    samples, sidecar = physio(export("bids").path, "belt")
    assert samples.belt.tolist() == list(range(990))
    assert sidecar["SamplingFrequency"] == pytest.approx(99)
    assert "declares 25 Hz and delivers 99" in sidecar["belt"]["Description"]
    assert table(export, table_rate=99)[0].belt.dropna().tolist() == list(range(990))


def test_event_codes_are_never_averaged(with_streams, export):
    line = np.zeros(500)
    line[[110, 111, 130]] = 8, 8, 2
    with_streams(
        stream_of("codes", 0, [3.1, 3.2], [1.0, 255], kind="markers", role="codes"),
        stream_of("line", 100, np.arange(500) / 100, line, kind="markers", role="line"),
    )
    rows, _ = table(export, table_rate=1)
    assert rows.events.dropna().to_dict() == {
        1: "marker: line 8; marker: line 2",
        3: "marker: codes 1; marker: codes 255",
    }
    assert not {"codes", "line"} & set(rows)
    (file,) = export("bids").path.rglob("*_events.tsv")
    codes = pd.read_table(file).query("trial_type == 'marker' and 3 < onset < 4")
    assert codes[["onset", "detail"]].to_numpy().tolist() == [[3.1, "codes 1"], [3.2, "codes 255"]]


def test_the_part_after_a_restart_is_in_the_same_column(with_streams, export):
    first = stream_of("eda", 4, np.arange(16) / 4, np.full(16, 2.0), "µS")
    spec = variant(first.spec, name="eda_part2", part_of="eda")
    with_streams(first, replace(first, spec=spec, time=first.time + 6, values=first.values + 1))
    expected = [2] * 16 + [np.nan] * 8 + [3] * 16
    np.testing.assert_array_equal(table(export, table_rate=4)[0].eda.loc[:9.75], expected)
    np.testing.assert_array_equal(physio(export("bids").path, "eda")[0].eda, expected)


def test_a_stream_whose_wearer_is_in_doubt_is_named(with_streams, export):
    with_streams(stream_of("belt", 1, [1, 2], [1.0, 2], role="belt", doubt="7"))
    assert "belt of participant-1_session-1 is left out" in export("bids").notices[0]


def test_the_devices_own_rate_is_named_so_and_is_not_the_measure(with_streams, export):
    with_streams(pulse(80, seconds=30), stream_of("hr", 1, range(30), np.full(30, 65.0), "bpm"))
    rows, _ = table(export, table_rate=1)
    assert (rows.heart_rate.median(), rows.device_hr.median()) == pytest.approx((80, 65), abs=1)
    assert "hr" not in rows


def test_frames_show_a_fourfold_drop_and_the_published_recipe_on_request(with_streams, export):
    wave = pulse(height=lambda time: np.where(time < 17, 40, 10), seconds=30)
    with_streams(replace(wave, values=wave.values + 5000), frames=600)
    default, published = (
        pd.read_csv(next(export("frames", frames_rate=1, labels=labels).path.rglob("labels.csv")))
        for labels in ("default", "toadstool")
    )
    assert default.amplitude[1] / default.amplitude[9] == pytest.approx(4, rel=0.1)
    assert "pulse_amplitude" not in default
    assert published.pulse_amplitude.tolist() == pytest.approx([1] * 10, abs=0.01)
