"""The sessions that an affect run may learn from, and their labelled seconds."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from acquisition.storage.checksums import damage
from acquisition.storage.holdings import damaged
from acquisition.storage.session import FACE_VIDEO, GAME_VIDEO
from acquisition.storage.study_folder import StudyFolder, check_id
from acquisition.streams import Floats, Ints
from analysis.formatting import count
from analysis.frame_rows import BLACK, choose_rows
from analysis.learning.affect.models import CONTEXT
from analysis.learning.affect.settings import AffectSettings
from analysis.learning.runs import Run
from analysis.learning.sources import (
    find_sessions,
    included_sessions,
    simulated_refusal,
    visit_title,
)
from analysis.measures.labels import Labels, per_second
from analysis.session import Session
from protocol.errors import LabError
from protocol.progress import Progress
from protocol.stages import FRAME_RATE

type Labeller = Callable[..., Labels]
"""Called like `labels_of`."""

FEWEST_SECONDS = 24
_VIDEOS = {"game": GAME_VIDEO, "face": FACE_VIDEO}


@dataclass(frozen=True)
class LabelledSession:
    """One visit's data. Times are seconds on the session clock."""

    session: Session
    label: Floats
    """For each game frame."""
    first_frame: Ints
    """This and the following have one row per usable second."""
    time: Floats
    truth: Floats

    @property
    def participant(self) -> str:
        """Whose it is."""
        return self.session.info.participant


def face_frames(session: Session) -> Ints:
    """For each game frame, the face frame of that moment, or `BLACK`."""
    return choose_rows(session.game_track.time, session.face_track.time, FRAME_RATE, pad=False).face


def obstacle(session: Session, settings: AffectSettings) -> LabError | None:
    """Why this session cannot be used, as far as that shows without reading it."""
    who, game = visit_title(session.info), session.folder / GAME_VIDEO
    if refusal := simulated_refusal(session, include_simulated=settings.include_simulated):
        return refusal
    if settings.inputs != "game" and not session.entry.video_allowed:
        return LabError(
            f"{who} has no face video that may be used.",
            "Choose the game as the input, or confirm an imported video's consent in the "
            "Recordings tab or with `toadstool sessions`.",
        )
    if settings.facial_features and not session.has_face_features:
        return LabError(
            f"{who} has no facial features that may be used.",
            "Attach an OpenFace or py-feat file to the session, or train without them.",
        )
    if "game" in settings.videos and not game.exists():
        return LabError(f"{who} has no game video.", "Choose another participant.")
    return None


def choose_sessions(
    study: StudyFolder, settings: AffectSettings, labeller: Labeller, progress: Progress
) -> tuple[list[LabelledSession], list[LabError]]:
    """The visits for a new run, participant after participant, and why others are not.

    A visit that is unusable is left out, unless it leaves nothing of someone who was named.
    """
    if settings.model != CONTEXT and (settings.game_frames or settings.facial_features):
        raise LabError(
            "Only the context model takes added game frames or facial features.",
            "Choose that model, or add neither.",
        )
    unreadable: list[LabError] = []
    visits: dict[str, list[Session]] = {}
    for session in included_sessions(study, unreadable):
        visits.setdefault(session.info.participant, []).append(session)
    wanted = list(dict.fromkeys(map(check_id, settings.participants))) or list(visits)
    if missing := [participant for participant in wanted if participant not in visits]:
        raise LabError(
            f"The study has no participant “{missing[0]}” with an included session.",
            f"It has: {', '.join(visits)}." if visits else "Record or import a session first.",
        )
    chosen, left_out = [], []
    for participant in wanted:
        for session in visits[participant]:
            try:
                chosen.append(_label(session, settings, labeller, progress))
            except LabError as error:
                left_out.append(error)
        if settings.participants and not (chosen and chosen[-1].participant == participant):
            raise left_out[-1]
    left_out += unreadable
    if not chosen:
        raise LabError(
            " ".join(["There is nothing to train on.", *(error.cause for error in left_out[:5])]),
            left_out[0].remedy if left_out else "Record or import a session first.",
        )
    if settings.pooling == "all" and len({visit.participant for visit in chosen}) < 2:
        raise LabError(
            "One model for all needs at least two participants with usable data.",
            "Choose more participants, or one model each.",
        )
    for shared in by_model(chosen, settings) if settings.inputs != "face" else ():
        if len(games := {visit.session.info.rules.about.title: None for visit in shared}) > 1:
            raise LabError(
                f"One model cannot learn from the frames of {' and '.join(games)} at once.",
                "Choose participants who played the same game, or one model each.",
            )
    return chosen, left_out


def by_model(
    visits: list[LabelledSession], settings: AffectSettings
) -> list[list[LabelledSession]]:
    """Those that each of the run's models learns from."""
    groups: dict[str, list[LabelledSession]] = {}
    for visit in visits:
        groups.setdefault("" if settings.pooling == "all" else visit.participant, []).append(visit)
    return list(groups.values())


def reload_sessions(
    run: Run, settings: AffectSettings, labeller: Labeller, progress: Progress
) -> list[LabelledSession]:
    """The visits of a run that is resumed."""
    sources, visits = run.info().sources, []
    for source, session in zip(sources, find_sessions(run.study, sources), strict=True):
        if session is None:
            cause = f"The session of {visit_title(source)} is damaged or no longer in the study."
            raise LabError(cause, "Start a new run.")
        visits.append(_label(session, settings, labeller, progress))
    return visits


def _label(
    session: Session, settings: AffectSettings, labeller: Labeller, progress: Progress
) -> LabelledSession:
    progress(0, f"Labelling participant {session.info.participant}")
    if problem := obstacle(session, settings):
        raise problem
    if problems := damage(session.folder, [_VIDEOS[video] for video in settings.videos]):
        raise damaged(session.folder, session.folder.parent, problems)
    # The labels read streams, which a run of many sessions must not keep.
    labels = labeller(Session(session.entry), settings.target, settings.labels)
    session = session.for_recipe(settings.labels)
    seconds, who = per_second(labels, session.game_track.time), visit_title(session.info)
    usable = seconds.usable
    if settings.inputs != "game":
        faceless = np.r_[0, np.cumsum(face_frames(session) == BLACK)]
        usable = usable & (faceless[seconds.last_frame + 1] == faceless[seconds.first_frame])
    if usable.sum() < FEWEST_SECONDS:
        raise LabError(
            f"{who} has too little usable data: {count(int(usable.sum()), 'second')} of "
            f"{len(usable):,} played, and training needs {FEWEST_SECONDS}.",
            "Choose a longer session or another target; the Signals tab shows what is masked.",
        )
    if not np.ptp(seconds.value[usable]):
        raise LabError(f"{who}'s labels never change.", "Choose another participant or target.")
    rows = seconds.first_frame[usable], seconds.time[usable], seconds.value[usable]
    return LabelledSession(session, labels.value, *rows)
