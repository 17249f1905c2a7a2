"""The commands and their arguments."""

import math
import pkgutil
from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from protocol.wristbands import WRISTBANDS


def parse(arguments: list[str]) -> Namespace:
    """Read the command line. `run` names the function that carries the command out."""
    parser = ArgumentParser(
        prog="toadstool",
        usage="toadstool [STUDY]\n       toadstool COMMAND ...",
        description="Record wristband, face video and game play on one clock.\n"
        "Without a command, this opens the application, on the folder STUDY if one is given.",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=version("toadstool-lab"))
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", prog="toadstool")

    def command(name: str, run: str, summary: str, *paths: str) -> ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        added.set_defaults(run=run)
        for path in paths:
            added.add_argument(path, type=Path, metavar=path.upper())
        return added

    def complete(added: ArgumentParser, adder: str, *words: str) -> None:
        """Options that are slow to load are added only when their command is the one given."""
        if arguments[: len(words)] == list(words):
            pkgutil.resolve_name(f"app.cli.{adder}")(added)

    command("demo", "window:demo", "open the application with simulated devices")
    doctor = command("doctor", "doctor:doctor", "check that this computer is ready for a session")
    doctor.add_argument("study", type=Path, nargs="?", metavar="STUDY", help="check for this study")
    _pilot(doctor)
    launcher = command("launcher", "window:launcher", "add an icon to the system's applications")
    launcher.add_argument("--remove", action="store_true", help="take it away again")
    _record(command("record", "record:record", "run one session from the terminal", "study"))
    command("recover", "study:recover", "save every interrupted session", "study")
    command("verify", "study:verify", "check a session's checksums and replay it", "session")

    importing = command("import", "", "bring recordings in", "source", "study")
    complete(importing, "importing:add_arguments", "import")

    exporting = command("export", "export:export", "write the study in a format", "study", "out")
    complete(exporting, "export:add_arguments", "export")
    listing = command("sessions", "", "list the sessions, and choose what is exported", "study")
    complete(listing, "sessions:add_arguments", "sessions")
    aligning = command("align", "align:align", "show or change a session's alignment", "session")
    complete(aligning, "align:add_arguments", "align")
    command("report", "study:report", "write a page per session and one for the study", "study")

    _custody(command)

    signals = command("signals", "", "derive heart, pulse and skin measures", "study")
    complete(signals, "signals:add_arguments", "signals")
    kinds = command("train", "", "train on the recordings").add_subparsers(required=True)
    affect = kinds.add_parser("affect", help="predict arousal from game or face frames")
    affect.add_argument("study", type=Path, metavar="STUDY")
    complete(affect, "train_affect:add_arguments", "train", "affect")
    agent = kinds.add_parser("agent", help="learn to play a stage, with or without emotion")
    agent.add_argument("study", type=Path, metavar="STUDY")
    complete(agent, "train_agent:add_arguments", "train", "agent")
    blend = kinds.add_parser("blend", help="search for play that blends skill with human arousal")
    blend.add_argument("study", type=Path, metavar="STUDY")
    complete(blend, "train_blend:add_arguments", "train", "blend")

    if not arguments:
        return Namespace(run="window:open_study", study=None)
    first, *others = arguments
    if not (others or first in commands.choices or first.startswith("-")):
        return Namespace(run="window:open_study", study=Path(first))
    return parser.parse_args(arguments)


def _custody(command: Callable[..., ArgumentParser]) -> None:
    add = command(
        "withdraw", "custody:withdraw", "remove a participant for good", "study"
    ).add_argument
    add("--participant", metavar="ID", required=True)
    add("--video-only", action="store_true", help="remove only the face video")
    add("--yes", action="store_true", help="do not ask first")

    summary = "put back damaged files from the second copy"
    add = command("repair", "custody:repair", summary, "study").add_argument
    add("--keep", type=Path, metavar="SESSION", help="take in a session that is doubtful")
    add("--participant", metavar="ID", help="whose that session is")
    summary = "rebuild a study from its second copy"
    command("restore", "custody:restore", summary, "second_copy", "study")

    summary = "bring in another computer's sessions, and carry withdrawals both ways"
    add = command("merge", "custody:merge", summary, "other_study", "study").add_argument
    for option, value, meaning in (
        ("--same", "ID", "this ID is the same person in both studies"),
        ("--rename", "ID=NEW", "the other study's ID is someone else, who becomes NEW here"),
    ):
        add(option, action="append", default=[], metavar=value, help=meaning)

    add = command("history", "custody:history", "list who did what, and when", "study").add_argument
    add("--participant", metavar="ID", help="only what concerns this participant")
    add("--csv", type=Path, metavar="FILE", help="write it as a table")


def _pilot(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("a pilot").add_argument
    add("--pilot", action="store_true", help="record two minutes of play, measure and delete them")
    add(
        "--diagnostics",
        type=Path,
        metavar="FILE",
        help="save its figures, with no signal values, pictures or names",
    )
    add("--play-seconds", type=_seconds, metavar="N", help="let it last this long")
    add("--headless", action="store_true", help="let a program play; no delay is measured then")
    add("--simulate", action="store_true", help="try it on simulated devices")


def _record(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--participant", metavar="ID", required=True)
    add("--visit", type=int, metavar="N", help="which visit this is (default: the one that is due)")
    add("--operator", default="", metavar="NAME", help="who runs the session")
    add("--headless", action="store_true", help="open no game window unless a person is playing")
    add(
        "--simulate",
        action="store_true",
        help="simulate the devices, the forms and the waiting; the session is marked as simulated",
    )
    add(
        "--real",
        action="append",
        default=[],
        metavar="ROLE",
        help="with --simulate, use this role's real device, or the real camera; may be repeated",
    )
    add("--play-seconds", type=_seconds, metavar="N", help="let each play phase last this long")
    add("--actions", type=Path, metavar="SESSION.json", help="press a Toadstool session's buttons")
    add("--e4", type=Path, metavar="EXPORT", help="have the simulated wristband play an E4 export")
    add(
        "--wristband",
        choices=WRISTBANDS,
        help="use this real driver, on the only wristband that it finds",
    )


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 36_000:
        raise ArgumentTypeError("expected a number of seconds above 0 and up to 36000")
    return seconds
