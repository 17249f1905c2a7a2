"""Seconds of play, and a run's predictions for them, as tables that join to a session's own."""

import warnings

import pandas as pd

from acquisition.streams import Ints
from analysis.dataframes import frame_places
from analysis.learning.affect.results import Predictions, load_predictions
from analysis.learning.affect.settings import KIND
from analysis.learning.affect.tables import conclusion
from analysis.learning.affect.verdicts import results_of
from analysis.learning.runs import SIMULATED
from analysis.learning.sources import find_sessions, visit_title
from analysis.learning.sweeps.grid import find_runs
from analysis.session import Session
from analysis.study import Study
from protocol.errors import LabError


def seconds_table(session: Session, first_frames: Ints) -> pd.DataFrame:
    """Times are the frames' as they are corrected now, whichever a run or a recipe went by."""
    table = frame_places(session.timeline, session.game_track).loc[first_frames].reset_index()
    table.insert(0, "participant", session.info.participant)
    table.insert(1, "visit", session.info.visit)
    return table.assign(simulated=session.info.simulated)


def predictions_table(study: Study, name: str, only: Session | None) -> pd.DataFrame:
    """Of all the run's sessions that are still there, or `only` of one."""
    run, info = find_runs(study.folder, KIND, name)[0]
    if info.simulated and not study.include_simulated:
        raise LabError(
            f"The run {run.name} learned from simulated sessions.",
            "Open the study with include_simulated=True to read it.",
        )
    tables, missing = [], []
    sessions = find_sessions(study.folder, info.sources)
    for source, session in zip(info.sources, sessions, strict=True):
        if only and not (session and session.info.session_id == only.info.session_id):
            continue
        if session and (found := load_predictions(run, session.folder)):
            tables.append(_rows(only or session, found))
        else:
            why = "has none yet" if session else "has withdrawn, or the session is damaged or gone"
            missing.append(f"{visit_title(source)} {why}.")
    if not tables:
        whose = f" for {only.folder.name}" if only else ""
        raise LabError(
            " ".join([f"The run {run.name} has no predictions{whose}.", *missing]),
            "`toadstool train affect STUDY --list` shows each run's participants and state.",
        )
    for reason in missing:
        warnings.warn(f"Predictions are left out. {reason}", stacklevel=3)
    table = pd.concat(tables, ignore_index=True)
    table["simulated"] |= info.simulated and info.settings["pooling"] == "all"
    results = results_of(run, info)
    score = results.participants.get(only.info.participant) if only else results.overall
    table.attrs = {
        "settings": info.settings,
        "verdict": conclusion(score) if score else info.state_text,
        "notices": [*info.notices, *results.notices, *[SIMULATED] * info.simulated],
    }
    return table


def _rows(session: Session, found: Predictions) -> pd.DataFrame:
    values = {name: getattr(found, name) for name in ("true", "predicted", "zeror", "ridge")}
    held_out = found.fold >= 0
    fold = pd.Series(found.fold + 1, dtype="Int64").where(held_out)
    return seconds_table(session, found.first_frame).assign(**values, held_out=held_out, fold=fold)
