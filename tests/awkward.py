"""Edits that give a synthetic session the gaps and oddities of real ones."""

from dataclasses import replace

import numpy as np

from acquisition.events import Event
from acquisition.storage.session import questionnaire_answers
from acquisition.streams import Stream, StreamSpec


def cut(stream, start, end):
    """The stream without its samples from `start` to `end`, and with that gap listed."""
    kept = (stream.time < start) | (stream.time >= end)
    gap = [stream.time[stream.time < start][-1], stream.time[stream.time >= end][0]]
    gaps = np.r_[stream.gaps, [gap]]
    return replace(stream, time=stream.time[kept], values=stream.values[kept], gaps=gaps)


def stream_of(name, rate, time, values, unit="a.u.", **spec):
    described = StreamSpec(name=name, unit=unit, nominal_rate=rate, source="Other band", **spec)
    return Stream(described, np.asarray(time, float), np.asarray(values))


def oddities(session):
    """Uncalibrated EDA; empty, single-sample, NaN, text and unknown streams; hostile words."""
    streams = session.streams
    eda = streams["eda"]
    unsure = {"calibrated": False, "empatica": False, "unit": "µS?", "note": "Perhaps µS"}
    streams["eda"] = replace(eda, spec=eda.spec.model_copy(update=unsure))
    streams["bvp"] = cut(streams["bvp"], 5, 6)
    streams["bvp"].values[10:14] = np.nan
    streams["acc"] = replace(streams["acc"], time=np.empty(0), values=np.empty((0, 3)))
    streams["temp"] = stream_of("temp", 4, [3.0], [31.5], "°C")
    streams["hr"] = stream_of("hr", 0, [1, 1.8, 2.7, 10, 10.9], [70.0, 71, 72, 80, 81], "bpm")
    streams["battery"] = stream_of("battery", 0, [2, 9], [0.9, 0.8], "fraction")
    streams["CON"] = stream_of("CON", 2, [1, 1.5], [[1.0, 2], [3, 4]], channels=("=a", "=a"))
    streams["time"] = stream_of("time", 0, [1], [5.0])
    streams["@cue"] = stream_of("@cue", 0, [4], np.array(["=2+2"], object))
    session.events += [Event(2.5, "note", '=1+1\t"x",\r=3\n<b>山田'), Event(3, "wristband_button")]
    answers = {"age": 95, "sex": "=cmd()", "Free, text": "-5+5"}
    session.info.form_answers = questionnaire_answers(answers, session.study)
