import re
from dataclasses import replace

import numpy as np
import pytest
import pyxdf
from pytest import approx

from acquisition.readers.xdf_file import read_xdf
from acquisition.storage.withdrawal import withdraw
from analysis.export import export_study
from analysis.export.options import ExportOptions
from analysis.importing import import_source
from analysis.importing.stamps import without_jumps
from app.cli import main
from protocol.errors import LabError
from protocol.progress import silent
from tests.tiny_sessions import contents
from tests.xdf_files import (
    DATE,
    Outlet,
    beats,
    level,
    measured,
    pulse,
    rmssd,
    two_wearers,
    write_xdf,
)


@pytest.fixture
def xdf(tmp_path, bring):
    return lambda *outlets, **told: bring(write_xdf(tmp_path / "a.xdf", *outlets), **told)


def heart(session):
    return measured(session, "heart_rate", "rmssd")


def stored(session, name):
    return session.raw_stream(name)


def test_names_are_safe_and_a_gap_is_never_smoothed_over(tmp_path, bring):
    stamps = 500 + np.r_[0:20, 60:80] / 4
    outlets = (
        Outlet("gsr", "GSR", 4, stamps),
        Outlet("../Up", "", 0, [502]),
        Outlet("up", "", 0, [503]),
    )
    (session,) = bring(write_xdf(tmp_path / "sub-P7_task-x.xdf", *outlets))
    assert (session.info.participant, session.info.start_unix) == ("P7", DATE)
    assert set(session.streams.specs) == {"eda", "up", "up_2"}
    assert stored(session, "eda").time.tolist() == (stamps - 500).tolist()
    assert stored(session, "eda").gaps.tolist() == [[4.75, 15]]


def test_streams_keep_their_kind_and_each_channels_unit(xdf):
    (session,) = xdf(Outlet("Eyes", "Gaze", 2, [1, 1.5], units=("px", "", "mm")))
    eyes = session.streams.specs["eyes"]
    assert (eyes.role, eyes.kind, eyes.units) == ("eyes", "gaze", ("px", "", "mm"))


def test_a_cut_file_gives_what_it_holds_and_a_footer_costs_nothing(tmp_path, bring):
    odd = Outlet("a", "", 1, [1, 2, 3], footer="<info><sample_count>3.0</sample_count>")
    path = write_xdf(tmp_path / "cut.xdf", odd, Outlet("b", "", 1, range(50)))
    path.write_bytes(path.read_bytes()[:-100])
    (session,) = bring(path)
    assert list(session.streams.specs) == ["a"]
    assert "cut off" in session.info.notices[0]


def test_any_damage_gives_samples_or_a_clear_error(tmp_path, study):
    stamps = np.where(np.arange(40) % 5, np.nan, 9 + np.arange(40) / 4)
    outlets = (
        Outlet("gsr", "GSR", 4, stamps, offsets=[(9, 0), (14, 0)]),
        Outlet("m", "", 0, [10], ["x"]),
    )
    path, random = write_xdf(tmp_path / "a.xdf", *outlets), np.random.default_rng(1)
    whole = np.frombuffer(path.read_bytes(), np.uint8)
    assert read_xdf(path, silent).streams[0].take()[0].tolist() == (9 + np.arange(40) / 4).tolist()
    for _ in range(25):
        spoilt = whole.copy()
        spoilt[random.integers(4, len(whole), 3)] = random.integers(0, 256, 3)
        path.write_bytes(spoilt)
        try:
            import_source(path, study)
        except LabError as error:
            assert "a.xdf" in str(error)
    assert all(entry.info.duration < 3600 for entry in study.sessions())


@pytest.mark.parametrize("name", ["minimal", "clock_resets", "empty_streams"])
def test_real_files_read_as_pyxdf_reads_them(data, name):
    path = data / "xdf" / f"{name}.xdf"
    ours = read_xdf(path, silent).streams
    for theirs in pyxdf.load_xdf(path, dejitter_timestamps=False)[0]:
        stream = ours[theirs["info"]["stream_id"]]
        stamps, values = stream.take()
        assert values.tolist() == np.array(theirs["time_series"]).tolist()
        assert stamps + stream.corrections(stamps) == approx(theirs["time_stamps"], abs=5e-4)


@pytest.mark.parametrize(
    ("outlet", "packet"), [(pulse(), 3), (pulse("Chest", "ECG", rate=130, seconds=45), 73)]
)
def test_stamps_of_arrival_are_fitted(xdf, outlet, packet):
    last = np.minimum(np.arange(len(outlet.stamps)) // packet * packet + packet, len(outlet.stamps))
    late = np.random.default_rng(2).exponential(0.005, len(last) + 1)[last]
    arrived = outlet.stamps[last - 1] + late
    (session,) = xdf(replace(outlet, stamps=arrived))
    (stream,) = map(session.raw_stream, session.streams.specs)
    assert heart(session) == approx([72, rmssd()], abs=1.5)
    assert not len(stream.gaps)
    assert stream.stamps.device_time.tolist() == arrived.tolist()


@pytest.mark.parametrize(
    ("wild", "by"),
    [(500, 2e5), (500, -900), (0, -1e3), (0, 2e5), (-1, 4e3), (7, np.inf), (slice(9, 30), 400)]
    + [(slice(600, None), by) for by in (-2e5, -5, 2e5)],
)
def test_wild_stamps_are_closed_up_and_a_real_gap_is_kept(wild, by):
    true = 1000 + np.r_[0:800, 1300:2000] / 25
    stamps = true.copy()
    stamps[wild] += by
    assert without_jumps(stamps, 25, np.inf)[0] == approx(true, abs=1e-4)


@pytest.mark.parametrize("away", [-9000, 7e5, 1.7e9])
def test_a_stream_on_another_clock_spoils_nothing_else(xdf, away):
    time, intervals = beats(100)
    (session,) = xdf(Outlet("Strap", "RR", 0, 2e4 + away + time, intervals), pulse(start=2e4))
    assert (session.info.start_unix, heart(session)[0]) == (DATE, approx(72, abs=0.5))
    assert "“Strap” is on another clock" in session.info.notices[0]


def test_a_restart_is_one_stream_with_a_gap(xdf):
    (session,) = xdf(pulse(seconds=20), pulse(start=1030))
    assert list(session.streams.specs) == ["bvp"]
    assert stored(session, "bvp").gaps.ravel() == approx([19.96, 30])


def test_two_wearers_are_never_mixed(tmp_path, bring):
    path = two_wearers(tmp_path / "pair.xdf")
    with pytest.raises(LabError, match="Different people"):
        bring(path, "7")
    found = [measured(session, "heart_rate", "eda_tonic") for session in bring(path)]
    assert found == [approx([60, 2], abs=0.3), approx([95, 9], abs=0.3)]


def test_no_export_names_a_devices_address_or_its_computer(tmp_path, study, xdf):
    wearers = [pulse(source=f"A0:9E:1A:77:C3:D{n}") for n in (1, 2)]
    stamps = 1000 + np.arange(50) / 10
    assert len(xdf(*wearers, Outlet("Mouse of Annas-PC", "", 10, stamps, host="ANNAS-PC"))) == 3
    for form in ("table", "bids"):
        export_study(study, tmp_path / "out" / form, ExportOptions(format=form))
    for name, content in contents(tmp_path / "out").items():
        assert not re.search(rb"(?i)annas|77.C3", name.encode() + content * (name[-2:] != "gz"))


def test_twins_without_ids_are_paired_only_by_when_they_were_made(xdf, study):
    def twins(*made):
        outlets = [pulse(bpm=60), level("EDA", "EDA", 9), pulse(bpm=95), level("EDA", "EDA", 2)]
        return [replace(one, created=at) for one, at in zip(outlets, made, strict=True)]

    found = [measured(s, "heart_rate", "eda_tonic") for s in xdf(*twins(1, 20.1, 20, 1.1))]
    assert found == [approx([60, 2], abs=0.3), approx([95, 9], abs=0.3)]
    assert [len(session.streams.specs) for session in xdf(*twins(0, 0, 0, 0))] == [1] * 4


def test_the_command_takes_wearers_and_intervals_and_a_withdrawal_holds(tmp_path, study, bring):
    path = two_wearers(tmp_path / "pair.xdf")
    command = ["import", str(path), str(study.path), "--interval", "baseline=2,8"]
    assert main([*command, "--wearer", "EmotiBit C=1"]) == 1
    assert main([*command, "--wearer", "EmotiBit A=ann", "--wearer", "EmotiBit B="]) == 0
    assert [entry.info.participant for entry in study.sessions()] == ["ann"]
    withdraw(study, "ann")
    (session,) = bring(path, wearers={"EmotiBit A": "new", "EmotiBit B": "bo"})
    assert session.info.participant == "bo"
    assert [(part.start, part.end) for part in session.timeline.baseline] == [(10, 30)]


@pytest.mark.parametrize(
    "outlet",
    [
        level("EDA", "GSR", 200, units=("kOhms",)),
        level("EDA", "EDA", 200_000, units=("Ohm",), source="shimmer"),
        level("Finger", "", 5, units=("uS",)),
        level("Skin", "EDA", 5000, desc="<note>The left hand's conductance in nanosiemens</note>"),
        level("gsr", "GSR", 200, rate=4, desc="<unit>kiloohms</unit>"),
    ],
)
def test_skin_signals_come_out_in_microsiemens(xdf, outlet):
    (session,) = xdf(outlet)
    assert stored(session, "eda").spec.unit == "µS"
    assert stored(session, "eda").values == approx(5, abs=0.01)


def test_a_straps_beats_are_timed_by_their_intervals_beside_its_rate(xdf):
    time, intervals = beats()
    rows = np.c_[np.full(len(time), 72), 1000 * intervals]
    strap = Outlet("Polar H10", "HR", 1, 1000 + np.ceil(time), rows, ("bpm", "ms"), source="H10")
    (session,) = xdf(strap)
    assert heart(session) == approx([72, rmssd()], abs=0.3)
    assert np.median(np.abs(np.diff(stored(session, "ibi").time) - intervals[1:])) < 1e-3
    assert set(stored(session, "hr").values) == {72}


def test_further_channels_are_set_apart_and_the_clearest_pulse_is_used(xdf):
    clear, noise = pulse(), np.random.default_rng(3).normal(size=1500)
    rows = np.c_[clear.stamps, noise, clear.values, np.full((1500, 3), 577.0), np.full(1500, 200)]
    labels = ("n", "red", "green", "acc_x", "acc_y", "acc_z", "GSR")
    units = ("", "", "", "mg", "mg", "mg", "kOhm")
    (session,) = xdf(Outlet("Board", "PPG", 25, clear.stamps, rows, units, labels))
    assert session.streams.specs["bvp"].channels == ("red", "green")
    assert measured(session, "heart_rate", "eda_tonic") == approx([72, 5], abs=0.3)
    assert stored(session, "acc").values == approx(0.577)


def test_a_choice_of_kind_is_remembered_for_the_study(tmp_path, study, bring, capsys):
    paths = [write_xdf(tmp_path / f"{n}.xdf", level("Aux", "misc", 100 * n)) for n in (1, 2)]
    assert main(["import", str(paths[0]), str(study.path), "--stream", "Aux=eda:kohm"]) == 0
    assert main(["import", str(paths[1]), str(study.path), "--list"]) == 0
    assert "eda (chosen)  kΩ" in capsys.readouterr().out
    assert stored(*bring(paths[1]), "eda").values == approx(5, abs=0.01)
    other = write_xdf(tmp_path / "3.xdf", level("Aux", "EDA", 7, units=("uS",)))
    assert stored(*bring(other), "eda").values == approx(7, abs=0.01)
