import numpy as np
import pytest

from acquisition.spans import as_spans
from acquisition.storage.earlier_formats import lift_stream
from acquisition.stream_set import StreamSet
from acquisition.streams import ClockFit, Stream, StreamSpec


def part(name, start, end, value, method="fitted", unit="µS", **spec):
    """A stream as format 1 described it."""
    described = {"name": name, "unit": unit, "nominal_rate": 4, "source": "", "method": method}
    described = lift_stream(described | spec)
    time = np.arange(start, end, 0.25)
    spec, fit = StreamSpec.model_validate(described), ClockFit.model_validate(described)
    return Stream(spec, time, np.full(len(time), float(value)), fit)


def streams(*parts):
    return StreamSet.of({stream.spec.name: stream for stream in parts}, as_spans([0, 100]))


@pytest.mark.parametrize(("name", "method"), [("eda_part2", "fitted"), ("eda_2", "imported")])
def test_the_parts_before_and_after_a_restart_are_one_stream_with_a_gap(name, method):
    found = streams(part("eda", 0, 20, 1, method), part(name, 30, 100, 2, method))
    (eda,) = found.of_kind("eda")
    assert (eda.spec.name, eda.gaps.tolist()) == ("eda", [[19.75, 30]])
    assert eda.values.tolist() == [1] * 80 + [2] * 280
    assert found.coverage(eda) == pytest.approx(0.895)


def test_a_short_attached_file_does_not_displace_a_complete_live_stream():
    eda = streams(part("eda", 98, 130, 9, "attached"), part("eda_live", 0, 100, 2)).best("eda")
    assert set(eda.values[eda.time < 100]) == {2}
    assert set(eda.values[eda.time >= 100]) == {9}


def test_a_complete_attached_file_is_preferred_to_uncalibrated_live_values():
    live = part("eda_live", 0, 100, 700, unit="counts", calibrated=False)
    found = streams(live, part("eda", 0, 99.5, 2, "attached")).of_kind("eda")
    assert [stream.spec.unit for stream in found] == ["µS", "counts"]


def test_two_wearers_in_one_file_are_never_joined():
    found = streams(part("eda", 0, 90, 2, "imported"), part("eda_2", 5, 100, 9, "imported"))
    assert {stream.spec.role: set(stream.values) for stream in found.of_kind("eda")} == {
        "wristband": {9},
        "wristband_2": {2},
    }


def test_an_earlier_lsl_stream_gets_the_kind_that_it_declared():
    ecg = part("lsl_polar", 0, 9, 1, unit="mixed", note="LSL stream “Polar” of type “ECG”.").spec
    assert (ecg.kind, ecg.role, ecg.unit) == ("ecg", "lsl_polar", "")
    assert list(streams(part("battery", 0, 9, 1), part("steps", 9, 19, 1)).joined()) == [
        "steps",
        "battery",
    ]
