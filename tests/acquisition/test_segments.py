import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acquisition.events import Event
from acquisition.segments import Timeline, segment_at
from acquisition.spans import as_spans, inside, overlap, union, without
from acquisition.storage.session import GameTrack, PlannedPhase, PlayBlock, SessionInfo
from protocol.forms import Consent
from protocol.stages import GameRules, Scorecard, StageResult


def timeline(phases, events=(), frames=(), blocks=None, estimated=False):
    """`phases` maps each key to (kind, start, end) and, if need be, further fields."""
    planned = [
        PlannedPhase(name=key.split("/")[0], key=key, kind=kind, title=key, **dict(*more))
        for key, (kind, _, _, *more) in phases.items()
    ]
    log = [Event(*event) for event in events]
    for key, (_, start, end, *_) in phases.items():
        log += [Event(start, "phase_start", key), Event(end, "phase_end", key)]
    if blocks is None:
        blocks = [block("play", 0, len(frames))] if len(frames) else []
    info = SessionInfo(
        participant="1",
        start_unix=0,
        outcome="completed",
        consent=Consent(data=True, video=False),
        duration=100,
        phases=planned,
        blocks=blocks,
    )
    game = GameTrack(np.array(frames), np.zeros(len(frames), np.uint8), estimated)
    return Timeline(info, sorted(log, key=lambda event: event.time), game)


def block(phase, first, frames, finished=(), **rules):
    scorecard = Scorecard(frames=frames, finished=list(finished))
    return PlayBlock(phase=phase, first_frame=first, rules=GameRules(**rules), scorecard=scorecard)


def shown(*spans):
    return np.concatenate([start + np.arange((end - start) * 60) / 60 for start, end in spans])


def test_a_pause_is_no_play():
    events = [(14.01, "paused", "By the operator."), (38.9, "resumed")]
    found = timeline({"play": ("play", 9.5, 44.2)}, events, shown((10, 14), (39, 44)))
    assert found.play[0].seconds == pytest.approx(9)
    assert found.breaks == [(pytest.approx(14), 39, "paused", "By the operator.")]
    assert found.play[0].holds(np.array([9.9, 10, 20, 39, 44.1])).tolist() == [0, 1, 0, 1, 0]


def test_a_freeze_is_found_from_the_frames_unless_their_times_are_estimated():
    phases, frames = {"play": ("play", 10, 30)}, shown((10, 14), (25, 30))
    assert timeline(phases, frames=frames).breaks == [(pytest.approx(14), 25, "frozen", "")]
    assert timeline(phases, frames=frames).play[0].seconds == pytest.approx(9)
    assert timeline(phases, frames=frames, estimated=True).play[0].seconds == 20


def test_a_rest_loses_its_freezes_and_interruptions_even_during_a_pause():
    events = [(5, "frozen"), (8, "unfrozen"), (20, "paused"), (22, "interrupted")]
    events += [(40, "recording_resumed"), (40.1, "paused"), (45, "resumed")]
    (rest,) = timeline({"rest": ("rest", 0, 60)}, events).phases
    assert rest.spans.tolist() == [[0, 5], [8, 20], [45, 60]]


def test_a_pause_whose_end_was_lost_ends_with_its_phase():
    found = timeline({"rest": ("rest", 0, 30), "play": ("play", 30, 60)}, [(20, "paused")])
    assert [phase.seconds for phase in found.phases] == [20, 30]


@pytest.mark.parametrize(
    ("order", "flagged", "expected"),
    [
        ("rest play rest", "", ["rest0"]),
        ("rest rest play", "", ["rest1"]),
        ("play rest", "", []),
        ("rest play rest", "rest2", ["rest2"]),
    ],
)
def test_the_baseline_is_the_flagged_phase_or_the_last_rest_before_play(order, flagged, expected):
    phases = {
        f"{kind}{n}": (kind, 10 * n, 10 * n + 10, {"baseline": f"{kind}{n}" == flagged})
        for n, kind in enumerate(order.split())
    }
    assert [segment.name for segment in timeline(phases).baseline] == expected


def test_each_block_has_its_own_stages_and_attempts_and_practice_is_no_play():
    phases = {
        "try": ("play", 0, 2, {"practice": True}),
        "play/hard": ("play", 10, 15, {"condition": "hard", "position": 1}),
    }
    cleared = StageResult(stage="8-1", end_frame=179, cleared=True, deaths=1)
    blocks = [block("try", 0, 120), block("play/hard", 120, 300, [cleared], stages=("8-1", "8-2"))]
    deaths = [(10.98, "life_lost", "8-1", 179), (13.98, "life_lost", "8-2", 359)]
    found = timeline(phases, deaths, shown((0, 2), (10, 15)), blocks)
    assert [(play.name, play.phase.condition) for play in found.play] == [("play", "hard")]
    assert [(stage.name, stage.outcome, stage.frames) for stage in found.stages] == [
        ("1-1", "unfinished", range(120)),
        ("8-1", "cleared", range(120, 300)),
        ("8-2", "unfinished", range(300, 420)),
    ]
    assert [(one.name, one.outcome, round(one.seconds, 6)) for one in found.attempts[1:]] == [
        ("8-1 #1", "died", 1),
        ("8-1 #2", "cleared", 2),
        ("8-2 #1", "died", 1),
        ("8-2 #2", "unfinished", 1),
    ]
    assert segment_at(found.stages, np.array([-1, 1, 5, 13, 20])).tolist() == [-1, 0, -1, 2, -1]


def test_a_session_without_phases_is_one_segment():
    (whole,) = timeline({}).phases
    assert (whole.name, whole.seconds) == ("recording", 100)


_SPANS = st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20)).map(sorted), max_size=5)


@given(_SPANS.map(as_spans), _SPANS.map(as_spans))
def test_spans_combine_as_sets_of_moments_do(one, other):
    moments = np.arange(-1, 22, 0.5)
    first, second = inside(moments, one), inside(moments, other)
    assert (inside(moments, union([one, other])) == first | second).all()
    assert (inside(moments, overlap(one, other)) == first & second).all()
    assert (inside(moments, without(one, other)) == first & ~second).all()
