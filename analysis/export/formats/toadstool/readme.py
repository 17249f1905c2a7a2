"""The documents at the top of a Toadstool folder: README, licence and blank forms."""

import textwrap
from collections.abc import Callable
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from acquisition.form_pdf import write_blank_consent, write_blank_questionnaire, write_protocol
from acquisition.segments import Segment
from acquisition.streams import Stream
from analysis.export.answers import editions
from analysis.export.formats.toadstool.e4_files import UNCALIBRATED_EDA
from analysis.export.privacy import SharedSession
from analysis.export.selection import ExportedSession
from analysis.export.streams import describe
from analysis.text_files import unused, write_lines
from protocol.stages import GameRules
from protocol.study import StudyDefinition

type _FormWriter = Callable[[Path, StudyDefinition], None]

_FORMS: dict[str, tuple[_FormWriter, Callable[[StudyDefinition], object]]] = {
    "protocol": (
        write_protocol,
        lambda study: (study.phases, study.game, study.design, study.conditions, study.annotation),
    ),
    "questionnaire": (
        write_blank_questionnaire,
        lambda study: (study.questionnaire, study.shown_forms),
    ),
    "consent": (
        write_blank_consent,
        lambda study: (study.consent, study.study.contact, study.devices.camera),
    ),
}
"""Each blank form's writer, and what makes one edition of it differ from another."""


def remarks(
    session: SharedSession, play: Segment | None, sensors: dict[str, Stream], gaps: dict[str, int]
) -> tuple[list[str], list[str]]:
    """What a reader must know of a folder: warnings, which the user also sees, and facts."""
    info, default, block = session.info, GameRules(), play and play.block
    other_rules = block and (
        block.scorecard.stages(block.rules) != block.scorecard.stages(default)
        or block.rules.stage_frame_limit != default.stage_frame_limit
    )
    absent = [
        file for file in ("ACC", "BVP", "EDA", "HR", "IBI", "TEMP") if f"{file}.csv" not in sensors
    ]
    broken = play and any(
        pause.start < play.end and pause.end > play.start for pause in session.timeline.breaks
    )
    warnings = {
        "SIMULATED: this session was not recorded from a person.": info.simulated,
        f"The session was {info.outcome}.": info.outcome in ("aborted", "interrupted"),
        "There is no game, so there are no files by game frame.": not play,
        "The dataset’s scripts cannot replay this session: it has another stage order or frame "
        "limit (see lab.json).": other_rules,
        "Play was paused or frozen, so `missing` cannot be spread evenly over the stage changes; "
        "use frame_times.csv.": broken,
        f"There are no samples of {', '.join(absent)}.": absent,
        "EDA is uncalibrated, and is only in EDA_uncalibrated.csv.": UNCALIBRATED_EDA in sensors,
        "Gaps, listed in gaps.json: "
        + ", ".join(f"{count} in {file}" for file, count in gaps.items())
        + ".": gaps,
    }
    facts = {
        "Imported: consent was obtained elsewhere, perhaps with other forms than these, and the "
        "source’s own terms of use still apply.": info.consent.obtained == "elsewhere",
        "Frame times are estimated, not measured.": play and session.game_track.estimated,
        "There is no face video.": not len(session.face_track.time),
    } | {f"{file}: {describe(one)}": not one.spec.empatica for file, one in sensors.items()}
    return [text for text, holds in warnings.items() if holds], [
        text for text, holds in facts.items() if holds
    ]


def write_documents(out: Path, sessions: list[ExportedSession], said: dict[str, list[str]]) -> None:
    """Write the blank forms, the licence and a README that includes what is `said` of each."""
    about = sessions[0].about
    write_lines(out / "LICENSE", [about.license])
    lines = [about.title, *[f"Contact: {about.contact}"] * bool(about.contact), ""]
    if simulated := [exported.name for exported in sessions if exported.info.simulated]:
        lines += [*_wrapped(f"SIMULATED sessions are included: {', '.join(simulated)}."), ""]
    lines.append(f"Written by Toadstool Lab {version('toadstool-lab')}.")
    lines.append(files("resources").joinpath("toadstool_readme.txt").read_text(encoding="utf-8"))

    lines += ["FORMS", ""]
    written: list[str] = []
    for name, (write, edition) in _FORMS.items():
        for group in editions(sessions, edition):
            written.append(stem := unused(name, written))
            write(out / f"{stem}.pdf", group[0].definition)
            names = ", ".join(exported.name for exported in group)
            lines += _wrapped(
                f"{stem}.pdf: {names if len(group) < len(sessions) else 'all participants'}"
            )
    lines += ["", "PARTICIPANTS"]
    for label, texts in said.items():
        lines += ["", f"participant_{label}"]
        lines += [line for text in texts or ["Nothing to note."] for line in _wrapped(text, "- ")]
    write_lines(out / "README.txt", lines)


def _wrapped(text: str, bullet: str = "") -> list[str]:
    return textwrap.wrap(text, 100, initial_indent=bullet, subsequent_indent="  ")
