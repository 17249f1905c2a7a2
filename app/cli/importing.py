"""`toadstool import`."""

from argparse import ArgumentParser, Namespace
from datetime import datetime
from pathlib import Path

from acquisition.devices.declared import unit_in, units_of
from acquisition.storage.study_folder import StudyFolder
from acquisition.streams import KINDS
from analysis.import_choices import ImportChoices, StreamChoice, Survey
from analysis.importing import import_source, survey
from app.cli.terminal import ask, can_ask, print_table, progress_bar, tell
from protocol.errors import LabError

_AUTO = "auto"


def add_arguments(parser: ArgumentParser) -> None:
    """The options that follow SOURCE and STUDY."""
    parser.set_defaults(run="importing:import_")
    add = parser.add_argument
    add("--participant", metavar="ID", help="store it under this ID")
    add(
        "--attach",
        type=Path,
        metavar="SESSION",
        help="add signals or facial features to SESSION",
    )
    add("--list", action="store_true", help="only show what each stream would be taken for")
    for option, form, text in (
        (
            "--stream",
            "NAME=KIND[:UNIT]",
            f"take a stream for one of {', '.join(KINDS)}; the study remembers it until “{_AUTO}”",
        ),
        (
            "--interval",
            "NAME=START,END",
            "name the time between two markers; the study remembers it until NAME= is given",
        ),
        ("--wearer", "DEVICE=ID", "say who wore one of several devices; no ID leaves it out"),
    ):
        add(option, action="append", default=[], metavar=form, help=text)
    add(
        "--start",
        type=datetime.fromisoformat,
        metavar="TIME",
        help="when an XDF, EmotiBit or beat file began: 2025-01-31T13:45:00, local or with a zone",
    )


def import_(options: Namespace) -> int:
    """Import, and print the sessions' folders. Fails if a recording could not be read."""
    if not options.source.exists():
        raise LabError(f"There is nothing at {options.source}.", "Check the path.")
    choices = _choices(options)
    with StudyFolder.created_on_success(options.study) as study:
        asking = can_ask() and options.source.suffix == ".xdf"
        if options.list or asking or choices.streams or choices.wearers:
            with progress_bar() as progress:
                found = survey([options.source], study, choices, progress)
            if options.list:
                _show(found)
                return 0
            _check_names(found, choices)
            for device in (d for d in found.wearers if asking and d not in choices.wearers):
                choices.wearers[device] = ask(f"Who wore {device}? An ID, or nothing to skip it:")
        with progress_bar() as progress:
            imported = import_source(
                options.source,
                study,
                participant=options.participant,
                attach=options.attach,
                choices=choices,
                progress=progress,
            )
    tell([*imported.notices, *map(str, imported.failures)])
    for folder in imported.sessions:
        print(folder)
    return bool(imported.failures)


def _choices(options: Namespace) -> ImportChoices:
    choices = ImportChoices(wearers=_pairs(options.wearer, "--wearer DEVICE=ID"))
    choices.start_unix = options.start and options.start.timestamp()
    for name, told in _pairs(options.stream, "--stream NAME=KIND").items():
        word, _, unit = told.partition(":")
        kind = next((kind for kind in KINDS if kind == word.lower()), None)
        if kind is None and told != _AUTO:
            raise LabError(f"“{word}” is no kind of signal.", f"Choose {', '.join(KINDS)}.")
        if kind and unit and units_of(kind) and not (unit := unit_in(unit, kind)):
            raise LabError(f"“{told}” has an unknown unit.", f"Choose {', '.join(units_of(kind))}.")
        choices.streams[name] = kind and StreamChoice(kind=kind, unit=unit)
    for name, told in _pairs(options.interval, "--interval NAME=START,END").items():
        start, _, end = map(str.strip, told.partition(","))
        if told and not (start and end):
            raise LabError(f"“{told}” is not two markers.", "Write --interval NAME=START,END.")
        choices.intervals[name] = (start, end) if told else None
    return choices


def _pairs(given: list[str], form: str) -> dict[str, str]:
    pairs = {name.strip(): told.strip() for name, _, told in (g.rpartition("=") for g in given)}
    if "" in pairs:
        raise LabError("An option lacks the name before its “=”.", f"Write {form}.")
    return pairs


def _check_names(found: Survey, choices: ImportChoices) -> None:
    for what, given, known in (
        ("stream", choices.streams, dict.fromkeys(taken.title for taken in found.streams)),
        ("device", choices.wearers, dict.fromkeys(taken.device for taken in found.streams)),
    ):
        if unknown := given.keys() - known.keys():
            raise LabError(
                f"The source has no {what} “{min(unknown)}”.",
                f"Choose from {', '.join(known)}." if known else "Leave the option out.",
            )
    if choices.wearers and not found.wearers:
        raise LabError(
            "--wearer is for one file that holds several people's devices.",
            "Import such a file by itself, or use --participant.",
        )


def _show(found: Survey) -> None:
    rows = [
        [
            taken.title,
            taken.device,
            taken.shape,
            taken.kind + " (chosen)" * taken.chosen,
            taken.unit,
        ]
        for taken in found.streams
    ]
    if not rows:
        tell(["The source has no streams that describe themselves."])
        return
    print_table(("Stream", "Device", "Declared", "Taken for", "Unit"), rows)
    if found.wearers:
        print(f"Different people may have worn: {', '.join(found.wearers)}")
    if found.markers:
        print(f"Markers: {', '.join(found.markers)}")
