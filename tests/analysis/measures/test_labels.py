import json
import os

import numpy as np
import pytest

from acquisition.events import Event
from acquisition.readers.e4_export import read_e4_export
from acquisition.storage.checksums import seal
from acquisition.storage.session import DERIVED, PlayBlock
from acquisition.storage.session_reader import load_session, ram_blocks
from acquisition.storage.session_writer import write_session
from analysis.annotations import Mark, Trace, save_marks, save_trace
from analysis.measures.labels import Labels, labels_of, per_second
from analysis.session import Session
from analysis.signals.cache import CACHE_FILE
from protocol.errors import LabError
from protocol.stages import GameRules, Scorecard
from tests.awkward import cut
from tests.physiology import PLAY, add_session, pulse, skin, wrist

FRAMES = np.arange(*PLAY, 1 / 60)


def make_labels(folder, *choices):
    return labels_of(Session.open(folder), *choices)


def between(start, end):
    return (start <= FRAMES) & (end >= FRAMES)


def constricting(time):
    return np.interp(time, [170, 180], [60, 30])


@pytest.mark.parametrize("bpm", [40, 110, 180])
def test_the_label_follows_the_height_of_the_pulse(study, bpm):
    labels = make_labels(add_session(study, "1", pulse(bpm, constricting)))
    assert labels.usable.all()
    assert labels.value[between(70, 168)] == pytest.approx(0.5, abs=0.04)
    assert labels.value[between(183, 230)] == pytest.approx(0.25, abs=0.03)


@pytest.mark.parametrize("size", [1e3, 1e9])
def test_one_spike_sets_the_published_scale_but_not_ours(study, size):
    spiked = pulse(height=constricting)
    spiked.values[120 * 64] = size
    folders = add_session(study, "1", pulse(height=constricting)), add_session(study, "2", spiked)
    clean, spoiled = (make_labels(each) for each in folders)
    assert not spoiled.usable[between(119.9, 120.1)].any()
    assert spoiled.usable.mean() > 0.85
    far = ~between(108, 132)
    assert spoiled.value[far] == pytest.approx(clean.value[far], abs=0.005)

    clean, spoiled = (make_labels(each, "amplitude", "toadstool") for each in folders)
    assert np.median(clean.value) > 0.9
    assert np.median(spoiled.value[between(70, 118)]) == 0.1


@pytest.mark.parametrize("target", ["amplitude", "eda"])
def test_motion_gaps_and_marks_are_masked_and_never_filled_in(study, target):
    streams = cut(pulse(), 130, 130.5), cut(skin([85, 200]), 130, 130.5), wrist((100, 105))
    folder = add_session(study, "1", *streams)
    save_marks(folder, [Mark(160, 165), Mark(162, 163), Mark(190.3, 190.4)])
    labels = make_labels(folder, target)
    spoiled = between(100, 105) | between(130, 130.45) | between(160, 165) | between(190.3, 190.4)
    near = between(97, 108) | between(127, 133) | between(158, 167) | between(188, 192)
    assert not labels.usable[spoiled].any()
    assert labels.usable[~near].all()
    assert np.array_equal(np.isnan(labels.value), ~labels.usable)
    assert 0 <= np.nanmin(labels.value) < np.nanmax(labels.value) <= 1

    seconds = per_second(labels, FRAMES)
    assert np.array_equal(seconds.usable, labels.usable.reshape(-1, 60).all(axis=1))
    assert np.array_equal(np.isnan(seconds.value), ~seconds.usable)


def test_a_second_broken_by_a_pause_counts_only_in_the_published_recipe():
    times = FRAMES + 5 * (np.arange(len(FRAMES)) >= 90)
    for recipe, usable in (("default", [True, False, True]), ("toadstool", [True] * 3)):
        labels = Labels(np.arange(200.0), np.ones(200, bool), recipe)
        seconds = per_second(labels, times)
        assert seconds.usable.tolist() == usable
        assert (seconds.first_frame[2], seconds.last_frame[2], seconds.value[2]) == (
            120,
            179,
            149.5,
        )


def test_raters_count_alike_and_only_as_far_as_they_watched(study):
    folder = add_session(study, "1")
    save_trace(folder, Trace("a", np.array([70.0, 100]), np.array([0, 1000.0]), complete=True))
    save_trace(folder, Trace("b", np.array([70.0, 90, 120]), np.array([0, -2.0, -2])))
    save_trace(folder, Trace("idle", np.array([70.0]), np.zeros(1), complete=True))
    value = make_labels(folder, "arousal").value
    assert value[FRAMES.searchsorted([80, 95, 110, 200])].tolist() == [0.5, 0, 0.5, 1]


@pytest.mark.parametrize(
    ("target", "recipe", "words"),
    [
        ("amplitude", "default", "no pulse wave"),
        ("amplitude", "toadstool", "no pulse wave"),
        ("eda", "default", "no EDA"),
        ("arousal", "default", "no arousal trace"),
        ("eda", "toadstool", "only pulse amplitude"),
    ],
)
def test_a_missing_signal_is_said_so(study, target, recipe, words):
    with pytest.raises(LabError, match=words):
        make_labels(add_session(study, "1"), target, recipe)


def test_results_are_kept_until_the_session_or_its_marks_change(study):
    folder = add_session(study, "1", pulse())
    first, cache = make_labels(folder), folder / DERIVED / CACHE_FILE
    os.utime(cache, (0, 0))
    assert np.array_equal(make_labels(folder).value, first.value)
    assert cache.stat().st_mtime == 0

    save_marks(folder, [Mark(100, 110)])
    assert not make_labels(folder).usable[between(100, 110)].any()
    save_marks(folder, [])
    assert make_labels(folder).usable.all()

    for damaged in (b"", b"junk", cache.read_bytes()[:5000]):
        cache.write_bytes(damaged)
        assert np.array_equal(make_labels(folder).value, first.value)

    session = load_session(folder)
    session.streams["bvp"] = pulse(height=constricting)
    write_session(folder, session, ram_blocks(folder))
    seal(folder)
    assert make_labels(folder).value[-1] < 0.3


def test_a_folder_that_cannot_hold_the_cache_still_gives_labels(study):
    folder = add_session(study, "1", pulse())
    (folder / DERIVED).touch()
    assert make_labels(folder).usable.all()


@pytest.mark.parametrize("name", ["participant_0", "participant_4"])
def test_real_sessions_give_the_published_zeror_errors(data, study, name):
    source = data / "toadstool" / "participants" / name
    told = json.loads((source / f"{name}_session.json").read_text())
    gaps = json.loads((source / f"{name}_gap_info.json").read_text())
    e4, frames = read_e4_export(source / f"{name}_sensor_raw"), np.arange(told["obs_n"])
    lost = (
        np.searchsorted(gaps["indices"], frames, "right") * gaps["missing"] / len(gaps["indices"])
    )
    folder = add_session(study, "1", e4.streams["bvp"], game=False)
    session = load_session(folder)
    session.game.time = told["start_time"] - e4.start_unix + (frames + lost) / 60
    session.game.action = np.array(told["obs"], np.uint8)
    played = Scorecard(frames=len(frames))
    session.info.blocks = [PlayBlock(phase="play", rules=GameRules(), scorecard=played)]
    session.game.estimated = True
    start, end = session.game.time[[0, -1]]
    session.events = [Event(start, "phase_start", "play"), Event(end, "phase_end", "play")]
    blank = (np.zeros((len(each), 2048), np.uint8) for each in np.array_split(frames, 60))
    write_session(folder, session, blank)
    seal(folder)

    seconds = per_second(make_labels(folder, "amplitude", "toadstool"), session.game.time).value

    folds = np.array_split(np.arange(len(seconds)), 3)
    errors = [seconds[fold] - np.delete(seconds, fold).mean() for fold in folds]
    found = {
        "mae": np.mean([np.abs(each).mean() for each in errors]),
        "rmse": np.mean([np.sqrt((each**2).mean()) for each in errors]),
    }
    expected = json.loads((data / "toadstool" / "expected.json").read_text())[name]["zeror"]
    assert found == pytest.approx(expected, abs=0.00025)
