"""A BIDS dataset without imaging. Its times are seconds on the session clock."""

import gzip
import itertools
import math
import re
from collections.abc import Iterable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from acquisition.streams import Floats, Stream
from analysis.export import answers
from analysis.export.options import ExportOptions
from analysis.export.privacy import SharedSession
from analysis.export.resampling import at_nominal_rate
from analysis.export.selection import ExportedSession, on_every_core
from analysis.export.streams import (
    UNCALIBRATED,
    MeasureColumns,
    channel_units,
    describe,
    numeric_streams,
)
from analysis.export.timeline import conditions_at, occurrences
from analysis.signals.derive import RATE
from analysis.text_files import (
    number_lines,
    slug,
    unused,
    write_json,
    write_lines,
    write_rows,
    yes_or_no,
)
from protocol.progress import Progress

type _Described = dict[str, dict[str, str]]
"""What a JSON file says of each column."""

_DERIVATIVES = Path("derivatives", "toadstool-lab")
_PARTICIPANT = {"participant_id": {"Description": "The participant."}}
_CONDITION = {"condition": {"Description": "The condition of the phase that it falls in."}}
_TIME = {"Description": "Time on the session clock.", "Units": "s"}
_FRAME = {"Description": "The game frame, counted from 0."}
_README = """\
People played {games} while a wristband recorded them. Written by Toadstool Lab.

Each participant has one recording in beh/ for each visit. Its times are seconds on one clock.

- _physio.tsv.gz: one file for each regularly sampled signal, on its nominal rate. Each row has the
  sample nearest in time; a row in a gap is n/a. Its JSON file gives the unit and the source.
- _events.tsv: phases, named intervals, pauses, game events, markers, gaps and bad stretches.
- acq-frames_beh.tsv: when each game frame was shown, and the buttons held.
- acq-answers_beh.tsv: every answer and score, with its label and response time.
- other _beh.tsv files: irregular signals, such as the intervals between heart beats.

phenotype/ has the questionnaire, and derivatives/ heart rate, its variability, pulse amplitude and
tonic and phasic EDA. Face video is not included. Text that a spreadsheet would take for a formula
starts with an added apostrophe."""


def write_bids(
    sessions: list[ExportedSession], out: Path, options: ExportOptions, progress: Progress
) -> list[str]:
    """Write each session, and the files that describe the dataset."""
    on_every_core(partial(_write_session, out, options), sessions, progress)
    subjects: dict[str, list[ExportedSession]] = {}
    for exported in sessions:
        subjects.setdefault(f"sub-{exported.label}", []).append(exported)
    _write_participants(out, subjects, answers.questionnaire_numbers(sessions))
    _write_questionnaire(out, subjects, sessions)
    _write_description(out, sessions)
    return answers.comparison_notices(sessions)


def _write_session(
    out: Path, options: ExportOptions, exported: ExportedSession, _: Progress
) -> None:
    session, info = exported.open(), exported.info
    levels = [f"sub-{exported.label}", *[f"ses-{info.visit}"] * exported.has_visits]
    name = Path(*levels, "beh", "_".join([*levels, f"task-{_label(info.rules.name)}"]))
    stem, derived_stem = out / name, out / _DERIVATIVES / name
    for folder in (stem.parent, derived_stem.parent):
        folder.mkdir(parents=True)
    common = {
        "TaskName": _label(info.rules.name),
        "TaskDescription": f"Playing {info.rules.about.title}; events.tsv gives the phases "
        "around it.",
        "Simulated": info.simulated,
    }
    phases = exported.definition.phases
    if instructions := [phase.participant for phase in phases if phase.kind == "instructions"]:
        common["Instructions"] = "\n".join(instructions)
    _write_events(stem, session, common)
    if rows := list(answers.answer_rows(exported)):
        columns = {key: {"Description": text} for key, text in answers.ANSWER_COLUMNS.items()}
        _write_table(Path(f"{stem}_acq-answers_beh"), columns, rows, common)

    measures, streams = MeasureColumns(session, options.labels), numeric_streams(session)
    _write_streams(stem, streams if "ibi" in streams else streams | measures.beats(), common)
    columns = {
        heading: {"Description": measures.sources[heading], "Units": _unit(unit)}
        for heading, unit in measures.units.items()
    }
    values = np.column_stack(list(measures.at(measures.time).values()))
    timing = {"SamplingFrequency": RATE, "StartTime": float(measures.time[0])}
    _write_physio(
        Path(f"{derived_stem}_recording-measures_physio"), columns, values, timing | common
    )


def _label(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "", name)


def _unit(unit: str) -> str:
    return {"a.u.": "arbitrary", UNCALIBRATED: "arbitrary", "": "n/a"}.get(unit, unit)


def _write_events(stem: Path, session: SharedSession, common: dict[str, object]) -> None:
    """Write the events and the game's frames."""
    timeline, game = session.timeline, session.game_track
    has_conditions = any(phase.condition for phase in session.info.phases)

    def write(suffix: str, columns: _Described, rows: list[Any], metadata: dict[str, Any]) -> None:
        if has_conditions:
            conditions = conditions_at(timeline, np.array([row[0] for row in rows]))
            rows = [(*row, name) for row, name in zip(rows, conditions, strict=True)]
            columns |= _CONDITION
        _write_table(Path(f"{stem}_{suffix}"), columns, rows, common | metadata)

    kinds = "An event’s name, or phase, interval, paused, frozen, interrupted, gap or marked_bad."
    columns = {
        "onset": _TIME,
        "duration": {"Description": "Its length; 0 for a moment.", "Units": "s"},
        "trial_type": {"Description": kinds},
        "detail": {"Description": "The phase, interval, stage or stream, a code or a reason."},
        "frame": _FRAME,
    }
    software = {"StimulusPresentation": {"SoftwareName": "Toadstool Lab"}}
    write("events", columns, occurrences(session), software)
    if frames := len(game.time):
        buttons = "The sum of A 1, B 2, Select 4, Start 8, up 16, down 32, left 64 and right 128."
        columns = {"time": _TIME, "frame": _FRAME, "buttons": {"Description": buttons}}
        rows = zip(game.time.round(6).tolist(), range(frames), game.action.tolist(), strict=True)
        write("acq-frames_beh", columns, list(rows), {"TimesEstimated": game.estimated})


def _write_streams(stem: Path, streams: dict[str, Stream], common: dict[str, object]) -> None:
    labels = ["frames", "answers"]
    for name, stream in streams.items():
        labels.append(label := unused(_label(name) or "stream", labels, ""))
        columns = {
            heading: {"Description": describe(stream), "Units": _unit(unit)}
            for heading, unit in channel_units(name, stream).items()
        }
        if not stream.spec.nominal_rate:
            rows = np.column_stack([stream.time.round(6), stream.values]).tolist()
            columns = {unused("time", columns): _TIME} | columns
            _write_table(Path(f"{stem}_acq-{label}_beh"), columns, rows, common)
            continue
        signal = at_nominal_rate(stream)
        values, rate = signal.values.astype(float), signal.rate
        values[signal.held] = np.nan
        if abs(signal.drift) > 1 / rate:  # imported samples stay as they are; their rate gives way
            rate = (len(values) - 1) / float(stream.time[-1] - stream.time[0])
        timing = {"SamplingFrequency": rate, "StartTime": signal.start}
        _write_physio(Path(f"{stem}_recording-{label}_physio"), columns, values, timing | common)


def _write_physio(
    stem: Path, columns: _Described, values: Floats, metadata: dict[str, object]
) -> None:
    # The validator warns of a name or a date in a gzip header, as they can give things away.
    with (
        stem.with_suffix(".tsv.gz").open("wb") as file,
        gzip.GzipFile("", "wb", 4, file, mtime=0) as packed,
    ):
        for first in range(0, len(values), 100_000):
            rows = values[first : first + 100_000]
            lines = number_lines(np.where(np.isfinite(rows), rows, np.nan), "\t")
            packed.write(("\n".join(lines).replace("nan", "n/a") + "\n").encode())
    layout = {"Columns": list(columns), "PhysioType": "generic"}
    write_json(stem.with_suffix(".json"), metadata | layout | columns)


def _write_table(
    stem: Path,
    columns: _Described,
    rows: Iterable[Iterable[object]],
    metadata: dict[str, object] | None = None,
) -> None:
    """Write a TSV file and the JSON file that describes its columns."""
    cells = (map(_cell, row) for row in rows)
    write_rows(stem.with_suffix(".tsv"), itertools.chain([columns], cells), "\t")
    write_json(stem.with_suffix(".json"), (metadata or {}) | columns)


def _cell(value: object) -> object:
    if isinstance(value, str):
        return " ".join(value.split()) or "n/a"
    return (
        "n/a" if value is None or (isinstance(value, float) and not math.isfinite(value)) else value
    )


def _write_participants(
    out: Path, subjects: dict[str, list[ExportedSession]], editions: dict[str, int]
) -> None:
    """With visits, what belongs to one is in its subject's `sessions.tsv`."""
    of_session = {
        "simulated": {"Description": "yes if the session was not recorded from a person."},
        "outcome": {"Description": "completed, aborted, interrupted or imported."},
        "score": {"Description": "The points earned in the game, practice left out."},
        "questionnaire": {"Description": "Which edition of the questionnaire they were given."},
        "operator": {"Description": "A neutral label for who ran the session."},
    }

    def facts(exported: ExportedSession) -> list[object]:
        info, edition = exported.info, editions.get(exported.name, 1)
        score = answers.exported_score(info)
        return [yes_or_no(info.simulated), info.outcome, score, edition, info.operator]

    firsts = {subject: visits[0] for subject, visits in subjects.items()}
    columns, rows = dict(_PARTICIPANT), {subject: list[object]([subject]) for subject in subjects}
    for subject, first in firsts.items():
        if first.has_visits:
            visits = ([f"ses-{visit.info.visit}", *facts(visit)] for visit in subjects[subject])
            described = {"session_id": {"Description": "The visit."}} | of_session
            _write_table(out / subject / f"{subject}_sessions", described, visits)
        else:
            columns |= of_session
            rows[subject] += facts(first)
    if any(first.info.order for first in firsts.values()):
        columns["condition_order"] = {"Description": "The participant’s order of conditions."}
        for subject, first in firsts.items():
            rows[subject].append(", ".join(first.info.order))
    _write_table(out / "participants", columns, rows.values())


def _write_questionnaire(
    out: Path, subjects: dict[str, list[ExportedSession]], sessions: list[ExportedSession]
) -> None:
    """Each subject's first answers. In participants.tsv, BIDS would prescribe age and sex."""
    questions, columns = answers.questions(sessions), dict(_PARTICIPANT)
    for key, question in questions.items():
        columns[unused(slug(key) or "answer", columns)] = {"Description": question.text}
    rows = []
    for subject, visits in subjects.items():
        given = next(filter(None, (visit.info.answers for visit in visits)), {})
        rows.append((subject, *map(given.get, questions)))
    (out / "phenotype").mkdir()
    _write_table(out / "phenotype" / "questionnaire", columns, rows)


def _write_description(out: Path, sessions: list[ExportedSession]) -> None:
    about, simulated = sessions[0].about, any(exported.info.simulated for exported in sessions)
    name = (about.title.strip() or "Toadstool Lab study") + " (with SIMULATED sessions)" * simulated
    description = {
        "Name": name,
        "BIDSVersion": "1.11.0",
        "DatasetType": "raw",
        "License": about.license,
        "GeneratedBy": [{"Name": "Toadstool Lab", "Version": version("toadstool-lab")}],
    }
    write_json(out / "dataset_description.json", description)
    derived = {"Name": f"Measures derived from {name}", "DatasetType": "derivative"}
    write_json(out / _DERIVATIVES / "dataset_description.json", description | derived)
    contact = [f"Contact: {about.contact}"] * bool(about.contact)
    readme = _README.format(games=" or ".join(answers.games(sessions)))
    write_lines(out / "README", [name, *contact, "", readme])
    write_lines(out / "LICENSE", [about.license])
