import numpy as np
import pytest

from analysis.annotations import Trace, load_traces
from analysis.session import Session
from tests.physiology import add_session

DEATHS = np.array([78.0, 91, 110, 119, 142, 160, 171, 196, 215])


def rated(study, moves):
    session = Session.open(add_session(study, "1", deaths=DEATHS))
    time = np.r_[70, np.sort(moves)]
    session.save_trace(Trace("rater", time, np.arange(len(time), dtype=float), complete=True))
    return session


def test_the_lag_that_events_show_is_taken_off_and_the_file_keeps_it(study):
    moves = DEATHS + np.random.default_rng(0).normal(1.8, 0.15, len(DEATHS))
    session = rated(study, np.r_[moves, 100, 185])
    (trace,) = session.traces()
    assert trace.lag == pytest.approx(1.8, abs=0.15)
    assert trace.time[1] == pytest.approx(moves[0] - trace.lag)
    assert load_traces(session.folder)[0].time[1] == moves[0]


def test_an_unrelated_trace_gets_only_the_lag_that_the_study_sets(study):
    session = rated(study, np.r_[70.5, np.random.default_rng(1).uniform(75, 225, 20)])
    assert session.traces()[0].lag == 0
    (study.path / "study.toml").write_text("[annotation]\nlag_seconds = 2\n")
    (trace,) = session.traces()
    assert (trace.lag, trace.time[0], trace.value[0]) == (2, 70, 1)
    assert (np.diff(trace.time) > 0).all()
