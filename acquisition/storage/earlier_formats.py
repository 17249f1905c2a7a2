"""Lifts what formats 1 and 2 stored into today's model, as it is read. No file is rewritten.

Those formats kept some facts only in names and in sentences, so this module alone reads wording.
"""

import json
import re
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from acquisition.events import Event
from acquisition.streams import USUAL_NAMES, WRISTBAND, kind_declared
from protocol.forms import Answer

type Stored = dict[str, Any]

_PART = re.compile(r"(?P<name>.+?)(_part\d+|_live|_earlier|_\d+)+")
_DECLARED_TYPE = re.compile(r"LSL stream “.*” (?:of type “|\()(.*?)[”)][.,]")
_SPREAD = re.compile(r"(spread evenly over \d+ stage changes)\.$")
_UNLESS_JOLTS = r"\1, wherever the wrist's jolts give no better answer."
_TAKEN_UP = re.compile(r"It was taken up again at (-?[\d.]+) s\.$")


def lift_info(info: Stored, study: Stored, events: Callable[[], list[Event]]) -> Stored:
    """A session's `info`, given its `study`. Its enrolment and study are unknown."""
    phases = [
        {key: phase[key] for key in ("name", "kind", "title")}
        | {"seconds": phase.get("minutes") and phase["minutes"] * 60}
        for phase in study["phases"]
    ]
    play = next(phase["name"] for phase in phases if phase["kind"] == "play")
    scorecard = info.get("standing", {})
    block = {"phase": play, "rules": info.get("rules", {}), "scorecard": scorecard}
    aborted = events() if info["outcome"] == "aborted" else []
    reasons = [event.detail.partition(": ")[2] for event in aborted if event.name == "aborted"]
    first_source = info.get("sources", [])[:1] if info["outcome"] == "imported" else []
    return info | {
        "session_id": session_id(info["participant"], info["start_unix"], *first_source),
        "phases": phases,
        "blocks": [block] if scorecard.get("frames") else [],
        "form_answers": lift_answers(info.get("answers", {}), study),
        "notices": [_SPREAD.sub(_UNLESS_JOLTS, notice) for notice in info.get("notices", [])],
        "abort_reason": "".join(reasons[:1]),
        "quality": {
            key: share for key, share in info.get("quality", {}).items() if key == "complete"
        },
    }


def session_id(participant: str, start_unix: float, *source: str) -> str:
    """An ID that every copy of an earlier session gets, whatever was added to it or withdrawn."""
    facts = json.dumps([participant, float(start_unix), *source])
    return uuid.uuid5(uuid.NAMESPACE_OID, facts).hex


def is_lifted(identity: str) -> bool:
    """Whether a session's ID came from `session_id`, and not by chance."""
    return identity[12:13] == "5"


def lift_answers(answers: Mapping[str, Answer], study: Stored) -> list[Stored]:
    """The answers to the one questionnaire, by key, as rows."""
    asked = (phase["name"] for phase in study["phases"] if phase["kind"] == "questionnaire")
    phase = next(asked, "")
    kinds = {question["key"]: question["kind"] for question in study["questionnaire"]["questions"]}
    return [
        {
            "phase": phase,
            "key": key,
            "value": value,
            "label": value if kinds.get(key) == "choice" and isinstance(value, str) else "",
            "free_text": isinstance(value, str) and kinds.get(key) != "choice",
        }
        for key, value in answers.items()
    ]


def lift_stream(described: Stored) -> Stored:
    """A stream's attributes, or its spec in a journal."""
    if "kind" in described:
        return described
    name = described["name"]
    part = _PART.fullmatch(name)
    usual = (part["name"] if part else name).removesuffix("_uncalibrated")
    declared = _DECLARED_TYPE.search(f"{described.get('note', '')} {described['source']}")
    if usual in USUAL_NAMES:
        lifted = {"role": WRISTBAND, "kind": USUAL_NAMES[usual], "part_of": usual}
    elif declared and not re.match(r"acc_[xyz]", name):
        whole = re.sub(r"_part\d+$", "", name)
        lifted = {"role": whole, "kind": kind_declared(declared[1]), "part_of": whole}
    else:
        lifted = {"role": WRISTBAND, "kind": "other", "part_of": usual}
    if lifted["part_of"] == name:
        del lifted["part_of"]
    origin = re.match("imported|attached", described.get("method", ""))
    unit = "" if described["unit"] == "mixed" else described["unit"]
    return described | lifted | {"unit": unit, "origin": origin[0] if origin else "live"}


def lift_events(events: list[Event]) -> list[Event]:
    """The events, with the end of each interruption among them, and pauses' bare reasons."""
    logged = {round(event.time, 2) for event in events if event.name == "recording_resumed"}
    ends = [_TAKEN_UP.search(event.detail) for event in events if event.name == "interrupted"]
    times = {float(end[1]) for end in ends if end} - logged
    added = [Event(time, "recording_resumed") for time in times]
    events = [
        event._replace(detail=event.detail.removeprefix("Paused ").removesuffix(".").lower())
        if event.name == "paused"
        else event
        for event in events
    ]
    return sorted(events + added, key=lambda event: event.time)


def lift_registry(
    registry: Stored, path: Path, sessions: Callable[[], Mapping[str, Stored]]
) -> Stored:
    """A registry that named sessions by their folders, and people by their labels.

    `sessions` gives each folder's `info`. A withdrawal had no date, but it took the signed forms:
    so it came before any session of that label that has one, and before the registry was written.
    """
    if "format" in registry:
        return registry
    chosen, confirmed = registry.get("included", {}).values(), registry.get("video_confirmed", [])
    withdrawn, study_id = registry.get("withdrawn", []), registry.get("study_id", "")
    infos = sessions() if chosen or confirmed or withdrawn else {}
    ids = {name: info["session_id"] for name, info in infos.items()}
    forms = {form.stem for form in path.parent.glob("signed-consent/*.pdf")}
    dates = dict.fromkeys(withdrawn, path.stat().st_mtime)
    for name, info in infos.items():
        if name in forms and (label := info["participant"]) in dates:
            dates[label] = min(dates[label], info["start_unix"])
    return registry | {
        "inclusion": {ids[name]: {"included": True} for name in chosen if name in ids},
        "video_confirmed": [ids[name] for name in confirmed if name in ids],
        "refusal_marks": [f"{study_id}-{n}" for n in range(registry.get("refusals", 0))],
        "withdrawals": [
            {"id": session_id(label, 0, study_id), "participant": label, "unix": unix}
            for label, unix in dates.items()
        ],
    }
