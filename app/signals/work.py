"""What the Signals tab does away from the window's thread. It loads no Qt."""

from dataclasses import dataclass
from pathlib import Path

from acquisition.events import MARKERS, Event
from acquisition.segments import Timeline
from acquisition.storage.inclusion import SessionEntry
from acquisition.storage.session import FACE_FEATURES, SESSION_FILE
from acquisition.storage.study_folder import StudyFolder
from analysis.annotations import INTERVALS_FILE, MARKS_FILE, Mark
from analysis.measures.study import StudySignals, analyse_study
from analysis.measures.tables import save_tables
from analysis.measures.wording import event_title
from analysis.self_alignment.keeping import choices
from analysis.session import Session
from analysis.signals.derive import Recipe, Signals
from analysis.signals.steps import RecipeStep, amplitude_steps
from analysis.wearer_answers import WEARERS_FILE
from app.outcome import Outcome
from protocol.errors import LabError
from protocol.games import EVENTS
from protocol.progress import Progress

_SESSIONS_SEARCHED, _MOST_LISTED = 8, 200
"""For the list of events. Any other can be typed."""


@dataclass(frozen=True, kw_only=True)
class Analysed(Outcome):
    """The outcome of `analyse`."""

    result: StudySignals
    events: dict[str, str]
    """The titles of the events to choose from, by name."""


@dataclass(frozen=True)
class SessionPlots:
    """What the time plots of one participant need."""

    timeline: Timeline
    events: list[Event]
    marks: list[Mark]
    signals: Signals
    recipe: Recipe
    steps: list[RecipeStep]


def study_state(study: StudyFolder) -> object:
    """Something that changes whenever the results would. It is false if there is no session."""
    try:
        names = SESSION_FILE, MARKS_FILE, INTERVALS_FILE, WEARERS_FILE, FACE_FEATURES
        files = [file for name in names for file in study.path.glob(f"[!.]*/{name}")]
        changed = {file: (file.stat().st_mtime_ns, choices(file.parent)) for file in files}
        return changed and (changed, study.registry().inclusion, study.definition())
    except (OSError, LabError) as error:  # the analysis meets it too, and explains it
        return str(error)


def analyse(
    study: StudyFolder, recipe: Recipe, changes: dict[str, object], progress: Progress
) -> Outcome:
    """Sum up the whole study, with these changes to its settings for responses."""
    responses = study.definition().responses.changed(**changes)
    result = analyse_study(study, recipe, None, progress, responses)
    events = {}
    for entry in (session.entry for session in result.sessions[-_SESSIONS_SEARCHED:]):
        kinds = entry.info.rules.about.events
        for event in Session(entry).log:
            if event.name == "marker" and event.detail.strip():
                events[event.detail] = event.detail
            elif event.name in (*kinds, *MARKERS):
                events[event.name] = event_title(event.name)
    listed = sorted(events.items(), key=lambda item: (item[0] not in EVENTS, item[1]))
    return Analysed("The signals are ready", result=result, events=dict(listed[:_MOST_LISTED]))


def save(study: StudyFolder, result: StudySignals, out: Path, progress: Progress) -> Outcome:
    """Write the tables."""
    out = save_tables(study, result, out, progress)
    return Outcome(f"The tables are in {out}", made=out)


def load_plots(entry: SessionEntry, recipe: Recipe) -> SessionPlots:
    """Read a session that `analyse` has been through."""
    session = Session(entry).for_recipe(recipe)
    signals, kinds = session.derived(), session.info.rules.about.events
    events = [event for event in session.log if event.name in kinds]
    steps = amplitude_steps(session.streams, signals, recipe)
    return SessionPlots(session.timeline, events, session.marks(), signals, recipe, steps)
