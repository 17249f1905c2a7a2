"""The documents at the top of a Toadstool folder: README, licence and blank forms."""

import textwrap
from collections.abc import Callable
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from acquisition.events import BREAKS
from acquisition.form_pdf import write_blank_consent, write_blank_questionnaire, write_protocol
from acquisition.storage.session import SessionData
from acquisition.streams import Stream
from analysis.export.answers import Roster
from analysis.export.formats.toadstool.e4_files import e4_file
from analysis.export.streams import UNCALIBRATED_EDA, describe
from analysis.text_files import write_lines
from protocol.stages import GameRules
from protocol.study import StudyDefinition, StudyDetails

_FORMS: dict[
    str, tuple[Callable[[Path, StudyDefinition], None], Callable[[StudyDefinition], object]]
] = {
    # the form's writer, and what makes one edition of it differ from another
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


def remarks(
    session: SessionData, streams: dict[str, Stream], gaps: dict[str, int]
) -> tuple[list[str], list[str]]:
    """What a reader must know of a session: warnings, which the user also sees, and facts."""
    info, default = session.info, GameRules()
    sensors = {file: stream for name, stream in streams.items() if (file := e4_file(name, stream))}
    other_order = info.scorecard.stages(info.rules) != info.scorecard.stages(default)
    other_rules = other_order or info.rules.stage_frame_limit != default.stage_frame_limit
    played = session.game.time
    broken = len(played) and any(
        event.name in BREAKS and played[0] < event.time < played[-1] for event in session.events
    )
    absent = [
        file for file in ("ACC", "BVP", "EDA", "HR", "IBI", "TEMP") if f"{file}.csv" not in sensors
    ]
    warnings = {
        "SIMULATED: this session was not recorded from a person.": info.simulated,
        f"The session was {info.outcome}.": info.outcome in ("aborted", "interrupted"),
        "There is no game, so there are no files by game frame.": not len(played),
        "The dataset’s scripts cannot replay this session: it has another stage order or frame "
        "limit (see lab.json).": len(played) and other_rules,
        "Play was paused or resumed, so `missing` cannot be spread evenly over the stage changes; "
        "use frame_times.csv.": broken,
        f"There are no samples of {', '.join(absent)}.": absent,
        "EDA is uncalibrated, and is only in EDA_uncalibrated.csv.": UNCALIBRATED_EDA in streams,
        "Gaps, listed in gaps.json: "
        + ", ".join(f"{count} in {file}" for file, count in gaps.items())
        + ".": gaps,
    }
    facts = {
        "Imported: consent was obtained elsewhere, perhaps with other forms than these, and the "
        "source’s own terms of use still apply.": info.consent.obtained == "elsewhere",
        "Frame times are estimated, not measured.": len(played) and session.game.estimated,
        "There is no face video.": not len(session.video.time),
    } | {f"{file}: {describe(each)}": not each.spec.empatica for file, each in sensors.items()}
    return [text for text, holds in warnings.items() if holds], [
        text for text, holds in facts.items() if holds
    ]


def write_documents(
    out: Path, about: StudyDetails, roster: Roster, said: dict[str, list[str]]
) -> None:
    """Write the blank forms, the licence and a README that includes what is `said` of each."""
    write_lines(out / "LICENSE", [about.license])
    lines = [about.title, *[f"Contact: {about.contact}"] * bool(about.contact), ""]
    if simulated := [label for label, info in roster.infos.items() if info.simulated]:
        lines += [*_wrapped(f"SIMULATED sessions are included: {', '.join(simulated)}."), ""]
    lines.append(f"Written by Toadstool Lab {version('toadstool-lab')}.")
    lines.append(files("resources").joinpath("toadstool_readme.txt").read_text(encoding="utf-8"))

    lines += ["FORMS", ""]
    for name, (write, edition) in _FORMS.items():
        groups = roster.editions(edition)
        for number, labels in enumerate(groups, 1):
            file = f"{name}.pdf" if number == 1 else f"{name}_{number}.pdf"
            write(out / file, roster.studies[labels[0]])
            lines += _wrapped(f"{file}: {', '.join(labels) if groups[1:] else 'all participants'}")
    lines += ["", "PARTICIPANTS"]
    for label, texts in said.items():
        lines += ["", f"participant_{label}"]
        lines += [line for text in texts or ["Nothing to note."] for line in _wrapped(text, "- ")]
    write_lines(out / "README.txt", lines)


def _wrapped(text: str, bullet: str = "") -> list[str]:
    return textwrap.wrap(text, 100, initial_indent=bullet, subsequent_indent="  ")
