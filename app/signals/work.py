"""What the Signals tab does away from the window's thread. It loads no Qt."""

from dataclasses import dataclass
from pathlib import Path

from acquisition.storage.session import SESSION_FILE, SessionData
from acquisition.storage.session_reader import load_session
from acquisition.storage.study_folder import StudyFolder
from analysis.annotations import MARKS_FILE, Mark, load_marks
from analysis.signals.cache import session_signals
from analysis.signals.derive import Recipe, Signals
from analysis.signals.sampling import single_channel
from analysis.signals.stages import Stage, amplitude_stages
from analysis.signals.study import StudySignals, analyse_study
from analysis.signals.tables import save_tables
from app.outcome import Outcome
from protocol.errors import LabError
from protocol.progress import Progress


@dataclass(frozen=True, kw_only=True)
class Analysed(Outcome):
    """The outcome of `analyse`."""

    result: StudySignals


@dataclass(frozen=True)
class Details:
    """What the time plots of one participant need."""

    session: SessionData
    marks: list[Mark]
    signals: Signals
    stages: list[Stage]


def study_state(study: StudyFolder) -> object:
    """Something that changes whenever the results would. It is false if there is no session."""
    try:
        files = [f for name in (SESSION_FILE, MARKS_FILE) for f in study.path.glob(f"[!.]*/{name}")]
        changed = {file: file.stat().st_mtime_ns for file in files}
        return changed and (changed, study.registry().inclusion)
    except (OSError, LabError) as error:  # the analysis meets it too, and explains it
        return str(error)


def analyse(study: StudyFolder, recipe: Recipe, progress: Progress) -> Outcome:
    """Sum up the whole study."""
    return Analysed("The signals are ready", result=analyse_study(study, recipe, None, progress))


def save(study: StudyFolder, result: StudySignals, out: Path, progress: Progress) -> Outcome:
    """Write the tables."""
    out = save_tables(study, result, out, progress)
    return Outcome(f"The tables are in {out}", made=out)


def load_details(folder: Path, recipe: Recipe) -> Details:
    """Read a session that `analyse` has been through."""
    session, signals = load_session(folder), session_signals(folder)
    bvp = single_channel(session.streams, "bvp")
    stages = amplitude_stages(bvp, signals, recipe) if bvp else []
    return Details(session, load_marks(folder), signals, stages)
