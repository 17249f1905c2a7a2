import numpy as np

from acquisition.events import Event
from acquisition.markers import Interval, marker_events
from acquisition.segments import Timeline
from acquisition.storage.session import GameTrack, SessionInfo
from acquisition.streams import Stream, StreamSpec
from protocol.forms import Consent


def markers(values, rate=0):
    spec = StreamSpec(name="codes", kind="markers", unit="", nominal_rate=rate, source="")
    return Stream(spec, np.arange(len(values), dtype=float), np.array(values))


def test_every_code_is_an_event_but_a_sampled_line_gives_one_per_pulse():
    def told(stream):
        return [(event.time, event.detail) for event in marker_events([stream])]

    assert told(markers([2.0, 2.0, 0.0, np.nan])) == [(0, "2"), (1, "2"), (2, "0")]
    assert told(markers([0.0, 7, 7, 0, 7, 1234567], rate=1)) == [(1, "7"), (4, "7"), (5, "1234567")]
    assert told(markers([["go", "left"]])) == [(0, "go left")]


def test_marker_pairs_and_a_reviewer_name_intervals_without_their_pauses():
    labels = ["Baseline_start", "baseline_end", "start task", "weekend", "taskEnd", "stop task"]
    events = [Event(10.0 * n, "marker", label) for n, label in enumerate(labels)]
    events = sorted([*events, Event(22, "paused"), Event(25, "resumed")])
    consent = Consent(data=True, video=False)
    info = SessionInfo(
        participant="1", start_unix=0, outcome="imported", consent=consent, duration=60
    )
    timeline = Timeline(info, events, GameTrack())
    found = [(part.name, part.start, part.seconds) for part in timeline.segments("interval")]
    assert found == [("baseline", 0, 10), ("task", 20, 17)]
    assert [part.start for part in timeline.baseline] == [0]
    chosen = Timeline(info, events, GameTrack(), [Interval("calm", 45, 55, baseline=True)])
    assert [part.name for part in chosen.baseline] == ["calm"]
    assert len(chosen.intervals) == 3
