import numpy as np
import pytest

from acquisition.clock import now
from acquisition.devices.base import Block
from acquisition.storage.session_reader import load_session
from acquisition.stream_set import StreamSet
from acquisition.streams import StreamSpec
from tests.running import details, until

pytestmark = pytest.mark.xdist_group("lsl")


def come_back(conductor, doubt, value):
    spec = StreamSpec(name="ibi", unit="s", nominal_rate=0, source="A strap", doubt=doubt)
    conductor._recorder.samples(Block(spec, np.array([value]), now()))


def test_only_a_confirmed_wearer_is_analysed_and_the_question_outlives_a_crash(start):
    run = start().reach("play")
    come_back(run.conductor, "", 0.6)
    for doubt, value in (("same", 0.7), ("other", 0.8), ("unasked", 0.9)):
        come_back(run.conductor, doubt, value)
    assert until(lambda: run.alarm("Wearer")).doubt == "same"
    run.conductor.confirm_wearer("same", True)
    run.conductor.leave()

    run = start(run.conductor.resumable())
    assert until(lambda: run.alarm("Wearer")).doubt == "other"
    run.conductor.confirm_wearer("other", False)
    until(lambda: run.alarm("Wearer").doubt == "unasked")
    run.rig.sensors[0]._bad_stamps += 1
    until(lambda: run.alarm("Clock of"))
    session = load_session(run.end())

    stored = {name: s.values.tolist() for name, s in session.streams.items() if "ibi" in name}
    assert stored == {"ibi": [0.6, 0.7], "ibi_part2": [0.9], "ibi_part3": [0.8]}
    (analysed,) = StreamSet.of(session.streams, np.empty((0, 2))).of_kind("ibi")
    assert analysed.values.tolist() == [0.6, 0.7]
    assert sum("wearer" in notice for notice in session.info.notices) == 2
    assert any("timestamps" in fault for fault in details(session, "fault"))
