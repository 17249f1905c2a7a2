from xml.etree.ElementTree import fromstring

import numpy as np
import pytest

from acquisition.devices.base import Block
from acquisition.devices.declared import Declaration
from acquisition.recording.finish import finish
from acquisition.storage.session_reader import load_session
from acquisition.streams import StreamSpec
from tests.acquisition.recording.test_recovery import begin


def declared(name, content, *units):
    channels = "".join(f"<channel><unit>{unit}</unit></channel>" for unit in units)
    return Declaration.of_xml(
        fromstring(
            f"<info><name>{name}</name><type>{content}</type><desc><channels>{channels}</channels>"
            f"</desc><channel_count>{len(units) or 1}</channel_count></info>"
        )
    )


@pytest.mark.parametrize(
    ("told", "kind"),
    [
        (("EDA", "ECG"), "ecg"),
        (("Pulse", "", "microsiemens"), "eda"),
        (("RRinterval", "ExciteOMeter"), "ibi"),
        (("Heart Rate", "Markers"), "hr"),
        (("RawECG", "ExciteOMeter"), "ecg"),
        (("Cap", "EEG", "kOhm", "kOhm"), "other"),
        (("Latency", "", "us"), "other"),
        (("Three arrows", ""), "other"),
    ],
)
def test_the_type_decides_then_the_unit_then_the_name(told, kind):
    assert declared(*told).kind == kind


def test_a_live_stream_is_split_and_converted_as_an_imported_one_is(study):
    fields = declared("Board", "GSR", "kOhms", "bpm").fields("board")
    spec = StreamSpec(**fields, nominal_rate=4, source="", device_clock="lsl")
    session, recorder = begin(study)
    time = recorder.origin + np.arange(8) / 4
    recorder.samples(Block(spec, np.tile([200.0, 70], (8, 1)), time[-1], 0, time, 0))
    recorder.close()
    streams = load_session(finish(study, session).folder).streams
    found = {name: (s.spec.kind, s.spec.unit, s.values[0]) for name, s in streams.items()}
    assert (found["board"], found["board_hr"]) == (("eda", "µS", 5), ("hr", "bpm", 70))
