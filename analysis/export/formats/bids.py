"""A BIDS dataset without imaging. Its times are seconds on the session clock."""

import gzip
import itertools
import math
import re
from collections.abc import Iterable
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

from acquisition.storage.session import SessionData
from acquisition.streams import Stream
from analysis.export.answers import Roster, exported_score
from analysis.export.options import ExportOptions
from analysis.export.resampling import at_nominal_rate
from analysis.export.selection import ExportedSession, on_every_core
from analysis.export.streams import channel_names, describe, numeric_streams
from analysis.export.timeline import timeline
from analysis.text_files import number_lines, slug, unused, write_json, write_lines, write_rows
from protocol.progress import Progress
from protocol.study import StudyDefinition, StudyDetails

_TIME = {"Description": "Time on the session clock.", "Units": "s"}
_FRAME = {"Description": "The game frame, counted from 0."}
_README = """\
People played {games} while a wristband recorded them. Written by Toadstool Lab.

Each participant has one recording in beh/. All its times are seconds on one clock.

- _physio.tsv.gz: one file for each regularly sampled signal, on its nominal rate. Each row has the
  sample nearest in time; a row in a gap is n/a. Its JSON file gives the unit and the source.
- _events.tsv: phases, game events, markers, notes, gaps and stretches marked as bad.
- acq-frames_beh.tsv: when each game frame was shown, and the buttons held.
- other _beh.tsv files: irregular signals, such as the intervals between heart beats.

phenotype/ has the questionnaire. Face video is not included. Text that a spreadsheet would take
for a formula starts with an added apostrophe."""


def write_bids(
    sessions: list[ExportedSession], out: Path, options: ExportOptions, progress: Progress
) -> list[str]:
    """Write one subject per session, and the files that describe the dataset."""
    about, roster = sessions[0].about(), Roster()
    studies = on_every_core(partial(_write_folder, out), sessions, progress)
    for exported, study in zip(sessions, studies, strict=True):
        roster.add(exported.label, exported.info, study)
    _write_participants(out, roster)
    _write_questionnaire(out, roster)
    _write_description(out, about, roster)
    return roster.notices()


def _write_folder(out: Path, exported: ExportedSession, _: Progress) -> StudyDefinition:
    """Write a subject's files, and return the study that the session ran under."""
    session, folder = exported.load(), out / f"sub-{exported.label}" / "beh"
    folder.mkdir(parents=True)
    _write_subject(folder / f"sub-{exported.label}_task-{_task(session)}", exported, session)
    return session.study


def _task(session: SessionData) -> str:
    return _label(session.info.rules.name)


def _label(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "", name)


def _write_subject(stem: Path, exported: ExportedSession, session: SessionData) -> None:
    common = {
        "TaskName": _task(session),
        "TaskDescription": f"Playing {session.info.rules.about.title}; events.tsv gives the "
        "phases around it.",
        "Simulated": session.info.simulated,
    }
    if instructions := [
        each.participant for each in session.study.phases if each.kind == "instructions"
    ]:
        common["Instructions"] = "\n".join(instructions)
    _write_table(
        Path(f"{stem}_events"),
        {
            "onset": _TIME,
            "duration": {"Description": "Its length; 0 for a moment.", "Units": "s"},
            "trial_type": {"Description": "An event’s name, or phase, gap or marked_bad."},
            "detail": {"Description": "The phase, the stage, the stream, or someone’s own words."},
            "frame": _FRAME,
        },
        timeline(exported, session),
        common | {"StimulusPresentation": {"SoftwareName": "Toadstool Lab"}},
    )
    if len(time := session.game.time):
        buttons = "The sum of A 1, B 2, Select 4, Start 8, up 16, down 32, left 64 and right 128."
        _write_table(
            Path(f"{stem}_acq-frames_beh"),
            {"time": _TIME, "frame": _FRAME, "buttons": {"Description": buttons}},
            zip(
                time.round(6).tolist(), range(len(time)), session.game.action.tolist(), strict=True
            ),
            common | {"TimesEstimated": session.game.estimated},
        )
    labels = ["frames"]
    for name, stream in numeric_streams(exported, session).items():
        labels.append(label := unused(_label(name) or "stream", labels, ""))
        described = {"Description": describe(stream), "Units": _unit(stream)}
        columns = dict.fromkeys(channel_names(name, stream), described)
        if stream.spec.nominal_rate:
            _write_physio(Path(f"{stem}_recording-{label}_physio"), columns, stream, common)
        else:
            rows = np.column_stack([stream.time.round(6), stream.values]).tolist()
            columns = {unused("time", columns): _TIME} | columns
            _write_table(Path(f"{stem}_acq-{label}_beh"), columns, rows, common)


def _unit(stream: Stream) -> str:
    unit = stream.spec.unit
    return {"a.u.": "arbitrary", "uncalibrated": "arbitrary", "": "n/a"}.get(unit, unit)


def _write_physio(
    stem: Path, columns: dict[str, dict[str, str]], stream: Stream, common: dict[str, object]
) -> None:
    signal = at_nominal_rate(stream)
    values = np.where(np.isfinite(signal.values), signal.values, np.nan)
    values[signal.held] = np.nan
    # The validator warns of a name or a date in a gzip header, as they can give things away.
    with (
        stem.with_suffix(".tsv.gz").open("wb") as file,
        gzip.GzipFile("", "wb", 4, file, mtime=0) as packed,
    ):
        for first in range(0, len(values), 100_000):
            lines = number_lines(values[first : first + 100_000], "\t")
            packed.write(("\n".join(lines).replace("nan", "n/a") + "\n").encode())
    rate = signal.rate
    if abs(signal.drift) > 1 / rate:  # imported samples stay as they are, so their rate gives way
        rate = (len(values) - 1) / float(stream.time[-1] - stream.time[0])
    timing = {"SamplingFrequency": rate, "StartTime": signal.start, "Columns": list(columns)}
    write_json(stem.with_suffix(".json"), timing | {"PhysioType": "generic"} | common | columns)


def _write_table(
    stem: Path,
    columns: dict[str, dict[str, str]],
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


def _write_participants(out: Path, roster: Roster) -> None:
    columns = {
        "participant_id": {"Description": "The participant."},
        "simulated": {"Description": "yes if the session was not recorded from a person."},
        "outcome": {"Description": "completed, aborted, interrupted or imported."},
        "score": {"Description": "The points earned in the game."},
        "questionnaire": {"Description": "Which edition of the questionnaire they were given."},
    }
    numbers = roster.questionnaire_numbers()
    rows = (
        (
            f"sub-{label}",
            "yes" if info.simulated else "no",
            info.outcome,
            exported_score(info),
            numbers.get(label, 1),
        )
        for label, info in roster.infos.items()
    )
    _write_table(out / "participants", columns, rows)


def _write_questionnaire(out: Path, roster: Roster) -> None:
    """Answers stay out of participants.tsv, where BIDS prescribes the values of age and sex."""
    questions = roster.questions()
    columns = {"participant_id": {"Description": "The participant."}}
    for key, question in questions.items():
        columns[unused(slug(key) or "answer", columns)] = {"Description": question.text}
    rows = (
        (f"sub-{label}", *map(info.answers.get, questions)) for label, info in roster.infos.items()
    )
    (out / "phenotype").mkdir()
    _write_table(out / "phenotype" / "questionnaire", columns, rows)


def _write_description(out: Path, about: StudyDetails, roster: Roster) -> None:
    simulated = any(info.simulated for info in roster.infos.values())
    name = about.title.strip() or "Toadstool Lab study"
    description = {
        "Name": f"{name} (with SIMULATED sessions)" if simulated else name,
        "BIDSVersion": "1.11.0",
        "DatasetType": "raw",
        "License": about.license,
        "GeneratedBy": [{"Name": "Toadstool Lab", "Version": version("toadstool-lab")}],
    }
    write_json(out / "dataset_description.json", description)
    contact = [f"Contact: {about.contact}"] * bool(about.contact)
    readme = _README.format(games=" or ".join(roster.games()))
    write_lines(out / "README", [str(description["Name"]), *contact, "", readme])
    write_lines(out / "LICENSE", [about.license])
