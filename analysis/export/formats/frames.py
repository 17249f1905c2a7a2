"""The `frames` export: game and face pictures, row by row, with their labels."""

import shutil
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from acquisition.game.buttons import LIVE, NAMES
from acquisition.streams import Floats, SignalKind, Stream
from analysis.annotations import marked
from analysis.export.answers import beyond_questionnaire, write_answers
from analysis.export.options import ExportOptions
from analysis.export.privacy import SharedSession
from analysis.export.selection import ExportedSession
from analysis.export.streams import UNCALIBRATED, MeasureColumns, describe, describe_trace
from analysis.export.timeline import phases_at, stages_of
from analysis.frame_rows import BLACK, Rows, choose_rows
from analysis.pictures import Pictures
from analysis.signals.sampling import trace_at, uncovered, values_at
from analysis.text_files import as_text, slug, unused, write_json, write_lines
from protocol.errors import LabError
from protocol.progress import Progress, shares

type _LabelColumns = dict[str, NDArray[Any]]

_BUTTONS = {name.lower(): bit for bit, name in sorted(NAMES.items()) if bit & LIVE}
_LABEL_BYTES = 240
"""More than a line of labels takes."""
_SPARE_BYTES = 500_000_000
"""What an export leaves free on its disk."""


def write_frames(
    sessions: list[ExportedSession], out: Path, options: ExportOptions, progress: Progress
) -> list[str]:
    """Write a folder for each session with play in it, and return notices."""
    notices = [
        f"Participant {exported.name} has no game frames, and is left out."
        for exported in sessions
        if not exported.info.frames
    ]
    played = [exported for exported in sessions if exported.info.frames]
    if not played:
        raise LabError("No session has game frames.", "Export as a table or as BIDS instead.")
    if options.frames_of == "face" and not any(exported.face for exported in played):
        raise LabError(
            "No session has a face video that may be exported.",
            "Export the game's pictures, or confirm imported videos in the Recordings tab or "
            "with `toadstool sessions`.",
        )
    _check_room(played, out, options, progress)
    for exported, share in shares(played, progress):
        notices += _write_session(exported, out / f"participant_{exported.name}", options, share)
    if beyond_questionnaire(played):
        write_answers(out / "answers.csv", played)
    readme = files("resources").joinpath("frames_readme.txt").read_text("utf-8")
    write_lines(out / "README.txt", readme.splitlines())
    return notices


def _plan(
    exported: ExportedSession, options: ExportOptions
) -> tuple[SharedSession, Rows, list[Pictures]]:
    session = exported.open()
    game, face = session.game_track.time, session.face_track.time
    rows = choose_rows(game, face, options.frames_rate, pad=options.frames_pad_black)
    size = options.frames_width, options.frames_height
    pictures, form = [], (*size, options.frames_colour, options.frames_file == "png")
    if options.frames_of != "face" and (video := session.game_video()):
        pictures.append(Pictures("game", video, session.game_video_stamps(), rows.game, *form))
    if options.frames_of != "game" and exported.face:
        pictures.append(Pictures("face", exported.face, face, rows.face, *form))
    return session, rows, pictures


def _check_room(
    sessions: list[ExportedSession], out: Path, options: ExportOptions, progress: Progress
) -> None:
    needed = _SPARE_BYTES
    for exported in sessions:
        progress(0, "Checking that there is room")
        _, rows, pictures = _plan(exported, options)
        needed += len(rows.time) * _LABEL_BYTES + sum(map(Pictures.disk_bytes, pictures))
    if needed > (free := shutil.disk_usage(out).free):
        raise LabError(
            f"These frames need {needed / 1e9:,.1f} GB, and {out.parent} has {free / 1e9:,.1f} GB "
            "free.",
            "Choose another disk, smaller or grey pictures, a lower rate, or PNG.",
        )


def _write_session(
    exported: ExportedSession, folder: Path, options: ExportOptions, progress: Progress
) -> list[str]:
    who = f"participant {exported.name}"
    progress(0, f"Labels of {who}")
    session, rows, pictures = _plan(exported, options)
    folder.mkdir()
    origins = _write_labels(folder / "labels.csv", session, rows, options)
    for video, share in shares(pictures, progress):
        video.write(folder, share, f"{video.name.capitalize()} pictures of {who}")
    about = {
        "participant": exported.label,
        "visit": exported.info.visit,
        "game": exported.info.rules.name,
        "simulated": exported.info.simulated,
        "license": exported.about.license,
        "rows": len(rows.time),
        "rate": options.frames_rate,
        "padded": options.frames_pad_black,
        "frame_times_estimated": session.game_track.estimated,
        "pictures": {video.name: video.shape() for video in pictures},
        "columns": origins,
    }
    write_json(folder / "about.json", about)

    notices = []
    if session.game_track.estimated:
        notices.append(f"The frame times of {who} are estimated, not measured.")
    if exported.face and options.frames_of != "game" and (black := (rows.face == BLACK).sum()):
        notices.append(f"Rows of {who} without a face frame, and black there: {black:,}.")
    return notices


def _write_labels(
    path: Path, session: SharedSession, rows: Rows, options: ExportOptions
) -> dict[str, str]:
    """Write one CSV line per row, and return where each measured column came from."""
    measured, origins = _measured(session, rows.time, options)
    phases = phases_at(session.timeline, rows.time)
    columns = {
        "row": np.arange(len(rows.time)),
        "time": rows.time.round(6),
        "visit": np.full(len(rows.time), session.info.visit),
        "phase": phases["phase"],
        "condition": np.array([name and as_text(name) for name in phases["condition"]], object),
        "practice": phases["practice"].view(np.uint8),
        **_game(session, rows),
        "face_frame": rows.face,
        "face_time": np.r_[session.face_track.time, np.nan][rows.face].round(6),
        **{name: values.round(6) for name, values in measured.items()},
        "gap": _gap(session, rows.time).view(np.uint8),
        "marked": marked(rows.time, session.marks).view(np.uint8),
        "simulated": np.full(len(rows.time), int(session.info.simulated)),
    }
    table = pa.table({name: pa.array(cells, from_pandas=True) for name, cells in columns.items()})
    with path.open("wb") as file:
        csv.write_csv(table, file, csv.WriteOptions(quoting_header="none"))
    return origins


def _game(session: SharedSession, rows: Rows) -> _LabelColumns:
    game = session.game_track
    action = np.ma.array(game.action[rows.game], mask=rows.game == BLACK)
    events = np.full(len(rows.time), None, object)
    for event in session.log:
        if 0 <= event.frame < len(game.time):
            row = rows.time.searchsorted(game.time[event.frame], "right") - 1
            events[row] = f"{events[row] or ''} {event.name}".lstrip()
    return {
        "frame": rows.game,
        "stage": stages_of(session.timeline, rows.game),
        "action": action,
        **{f"button_{name}": (action & bit) // bit for name, bit in _BUTTONS.items()},
        "events": events,
    }


def _measured(
    session: SharedSession, times: Floats, options: ExportOptions
) -> tuple[_LabelColumns, dict[str, str]]:
    columns, origins = {"eda": np.full(len(times), np.nan)}, {}
    if eda := _best(session, "eda"):
        name = "eda" if eda.spec.calibrated else f"eda_{UNCALIBRATED}"
        columns = {name: values_at(eda, times)}
        origins[name] = f"{describe(eda)} Unit: {eda.spec.unit}."
    measures = MeasureColumns(session, options.labels)
    columns |= measures.at(times)
    for name, unit in measures.units.items():
        origins[name] = measures.sources[name] + f" Unit: {unit}." * bool(unit)
    for trace in session.traces:
        stem = slug(trace.dimension)
        name = unused(stem, [stem, *columns]) if f"{stem}_1" in columns else f"{stem}_1"
        columns[name], origins[name] = trace_at(trace, times), f"{describe_trace(trace)}."
    return columns, origins


def _best(session: SharedSession, kind: SignalKind) -> Stream | None:
    of_kind = (stream for stream in session.streams if stream.spec.kind == kind)
    return next((one for one in of_kind if one.values.ndim == 1 and not one.is_text), None)


def _gap(session: SharedSession, times: Floats) -> NDArray[np.bool_]:
    streams = [_best(session, "ppg"), _best(session, "eda")]
    if not any(streams):
        streams = [_best(session, "ecg") or _best(session, "hr")]
    missing = [uncovered(stream, times) for stream in streams if stream]
    return np.asarray(np.any(missing, axis=0)) if missing else np.ones(len(times), bool)
