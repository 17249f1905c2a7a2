"""The sessions that a run may learn from, and their labelled seconds."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from acquisition.storage.session import GAME_VIDEO
from acquisition.storage.session_reader import load_session
from acquisition.storage.study_folder import SessionEntry, StudyFolder, check_id
from acquisition.streams import Floats, Ints
from analysis.frame_rows import BLACK, choose_rows
from analysis.learning.affect.models import ZEROR
from analysis.learning.affect.settings import AffectSettings
from analysis.learning.runs import Run, RunSource
from analysis.signals.labels import Labels, per_second
from analysis.words import count
from protocol.errors import LabError
from protocol.progress import Progress
from protocol.stages import FRAME_RATE

type Labeller = Callable[..., Labels]
"""Called like `make_labels`."""

FEWEST_SECONDS = 24


@dataclass(frozen=True)
class LabelledSession:
    """One participant's data. Times are seconds on the session clock."""

    listed: SessionEntry
    game_time: Floats
    face_time: Floats
    face: Ints
    """For each game frame, the face frame of that moment, or `BLACK`."""
    label: Floats
    """For each game frame."""
    first_frame: Ints
    """This and the following have one row per usable second."""
    last_frame: Ints
    time: Floats
    truth: Floats

    def source(self, settings: AffectSettings) -> RunSource:
        """How a run records it."""
        return RunSource(
            participant=self.listed.info.participant,
            session=self.listed.folder.name,
            simulated=self.listed.info.simulated,
            with_video=settings.inputs != "game",
        )


def obstacle(listed: SessionEntry, settings: AffectSettings) -> LabError | None:
    """Why this session cannot be used, as far as that shows without reading it."""
    who = f"Participant {listed.info.participant}"
    if listed.info.simulated and not settings.include_simulated:
        return LabError(
            f"{who} is simulated.", "Include simulated sessions (--include-simulated) to use it."
        )
    if settings.inputs != "game" and not listed.video_allowed:
        return LabError(
            f"{who} has no face video that may be used.",
            "Choose game frames, or confirm an imported video's consent in the Recordings tab or "
            "with `toadstool sessions`.",
        )
    needs_game = settings.inputs != "face" and settings.model != ZEROR
    if needs_game and not (listed.folder / GAME_VIDEO).exists():
        return LabError(f"{who} has no game video.", "Choose another participant.")
    return None


def choose_sessions(
    study: StudyFolder, settings: AffectSettings, labeller: Labeller, progress: Progress
) -> tuple[list[LabelledSession], list[str]]:
    """The players of a new run, and notices. One who was not named is left out if unusable."""
    unreadable: list[LabError] = []
    counting = {each.info.participant: each for each in study.sessions(unreadable) if each.included}
    wanted = list(dict.fromkeys(map(check_id, settings.participants))) or list(counting)
    if missing := [each for each in wanted if each not in counting]:
        raise LabError(
            f"The study has no participant “{missing[0]}”.",
            f"It has: {', '.join(counting)}." if counting else "Record or import a session first.",
        )
    players, left_out = [], []
    for participant in wanted:
        progress(0, f"Labelling participant {participant}")
        try:
            players.append(_load(counting[participant], settings, labeller))
        except LabError as error:
            if settings.participants:
                raise
            left_out.append(error)
    left_out += unreadable
    if not players:
        raise LabError(
            " ".join(["There is nothing to train on.", *(each.cause for each in left_out[:5])]),
            left_out[0].remedy if left_out else "Record or import a session first.",
        )
    if settings.pooling == "all" and len(players) < 2:
        raise LabError(
            "One model for all needs at least two participants with usable data.",
            "Choose more participants, or one model each.",
        )
    games = dict.fromkeys(each.listed.info.rules.about.title for each in players)
    if settings.pooling == "all" and settings.inputs != "face" and len(games) > 1:
        raise LabError(
            f"One model cannot learn from the frames of {' and '.join(games)} at once.",
            "Choose participants who played the same game, or one model each.",
        )
    return players, [f"Left out: {each.cause}" for each in left_out]


def reload_sessions(
    run: Run, settings: AffectSettings, labeller: Labeller, progress: Progress
) -> list[LabelledSession]:
    """The players of a run that is resumed."""
    sessions = {(each.info.participant, each.folder.name): each for each in run.study.sessions([])}
    players = []
    for source in run.info().sources:
        progress(0, f"Labelling participant {source.participant}")
        if not (listed := sessions.get((source.participant, source.session))):
            raise LabError(
                f"Participant {source.participant}'s session is no longer in the study.",
                "Start a new run.",
            )
        players.append(_load(listed, settings, labeller))
    return players


def _load(listed: SessionEntry, settings: AffectSettings, labeller: Labeller) -> LabelledSession:
    if problem := obstacle(listed, settings):
        raise problem
    labels = labeller(listed.folder, settings.target, settings.labels)
    session = load_session(listed.folder)
    seconds = per_second(labels, session)
    face = choose_rows(session.game.time, session.video.time, FRAME_RATE, pad=False).face
    usable = seconds.usable
    if settings.inputs != "game":
        faceless = np.r_[0, np.cumsum(face == BLACK)]
        usable = usable & (faceless[seconds.last_frame + 1] == faceless[seconds.first_frame])
    who = f"Participant {listed.info.participant}"
    if usable.sum() < FEWEST_SECONDS:
        raise LabError(
            f"{who} has too little usable data: {count(int(usable.sum()), 'second')} of "
            f"{len(usable):,} played, and training needs {FEWEST_SECONDS}.",
            "Choose a longer session or another target; the Signals tab shows what is masked.",
        )
    if not np.ptp(seconds.value[usable]):
        raise LabError(f"{who}'s labels never change.", "Choose another participant or target.")
    return LabelledSession(
        listed,
        session.game.time,
        session.video.time,
        face,
        labels.value,
        seconds.first_frame[usable],
        seconds.last_frame[usable],
        seconds.time[usable],
        seconds.value[usable],
    )
