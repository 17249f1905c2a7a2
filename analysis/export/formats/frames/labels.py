"""What was pressed, happened and measured at each row of a frames export."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from acquisition.game.buttons import LIVE, NAMES
from acquisition.storage.session import SessionData
from acquisition.streams import Floats
from analysis.annotations import load_marks, load_traces, marked
from analysis.frame_rows import BLACK, Rows
from analysis.signals.beats import heart_streams
from analysis.signals.derive import published_at
from analysis.signals.sampling import single_channel, trace_at, uncovered, values_at

_BUTTONS = {name.lower(): bit for bit, name in sorted(NAMES.items()) if bit & LIVE}

type _Columns = dict[str, NDArray[Any]]


def write_labels(path: Path, session: SessionData, folder: Path, rows: Rows) -> dict[str, str]:
    """Write one CSV line per row, and return where each measured column came from."""
    measured, origins = _physiology(session, rows.time)
    for number, trace in enumerate(load_traces(folder), 1):
        measured[f"arousal_{number}"] = trace_at(trace, rows.time)
        origins[f"arousal_{number}"] = "Annotated by {}{}.".format(
            "the participant" if trace.by_participant else "a rater",
            "" if trace.complete else ", who did not watch to the end",
        )
    face_time = np.r_[session.video.time, np.nan][rows.face]
    columns = {
        "row": np.arange(len(rows.time)),
        "time": rows.time.round(6),
        **_game(session, rows),
        "face_frame": rows.face,
        "face_time": face_time.round(6),
        **{name: values.round(6) for name, values in measured.items()},
        "gap": _gap(session, rows.time).view(np.uint8),
        "marked": marked(rows.time, load_marks(folder)).view(np.uint8),
        "simulated": np.full(len(rows.time), int(session.info.simulated)),
    }
    table = pa.table({name: pa.array(each, from_pandas=True) for name, each in columns.items()})
    with path.open("wb") as file:
        csv.write_csv(table, file, csv.WriteOptions(quoting_style="none", quoting_header="none"))
    return origins


def _game(session: SessionData, rows: Rows) -> _Columns:
    black, scorecard = rows.game == BLACK, session.info.scorecard
    action = np.ma.array(session.game.action[rows.game], mask=black)
    stages = np.array(scorecard.stages(session.info.rules), object)
    stage = stages[np.searchsorted(scorecard.end_frames, rows.game)]
    stage[black] = None

    events = np.full(len(rows.time), "", object)
    for event in session.events:
        if 0 <= event.frame < len(session.game.time):
            row = rows.time.searchsorted(session.game.time[event.frame], "right") - 1
            events[row] = f"{events[row]} {event.name}".lstrip()
    return {
        "frame": rows.game,
        "stage": stage,
        "action": action,
        **{f"button_{name}": (action & bit) // bit for name, bit in _BUTTONS.items()},
        "events": events,
    }


def _physiology(session: SessionData, times: Floats) -> tuple[_Columns, dict[str, str]]:
    eda, bvp, heart = (single_channel(session.streams, name) for name in ("eda", "bvp", "hr"))
    eda_name = "eda_uncalibrated" if eda and not eda.spec.calibrated else "eda"
    columns = {n: np.full(len(times), np.nan) for n in (eda_name, "heart_rate", "pulse_amplitude")}
    origins = {}
    if bvp:
        whole_game = session.game.time[0], session.game.time[-1]
        play = session.phases().get(session.study.play.name, whole_game)
        columns["pulse_amplitude"] = published_at(bvp, play, times)
        origins["pulse_amplitude"] = f"The Toadstool recipe on BVP from {bvp.spec.source}."
        heart = heart or heart_streams(bvp)[1]
    for name, stream in ((eda_name, eda), ("heart_rate", heart)):
        if stream and len(stream.time):
            columns[name] = values_at(stream, times)
            origins[name] = f"{stream.spec.source} ({stream.spec.unit}). {stream.spec.note}".strip()
    return columns, origins


def _gap(session: SessionData, times: Floats) -> NDArray[np.bool_]:
    streams = [single_channel(session.streams, name) for name in ("bvp", "eda")]
    if not any(streams):
        streams = [single_channel(session.streams, "hr")]
    missing = [uncovered(stream, times) for stream in streams if stream]
    return np.asarray(np.any(missing, axis=0)) if missing else np.ones(len(times), bool)
