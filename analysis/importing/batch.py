"""One import's sessions, built in a hidden folder and moved into the study only when all are."""

import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from acquisition.storage.checksums import REPAIR, damage, replace_sealed, seal
from acquisition.storage.files import PARTIAL, move, remove_leftover, scratch_folder
from acquisition.storage.registry import KnownSession, PlayPrint
from acquisition.storage.session import SESSION_FILE, SessionData, SessionInfo
from acquisition.storage.session_reader import load_session, ram_blocks
from acquisition.storage.study_folder import MAX_ID_LENGTH, StudyFolder, check_id
from analysis.importing.attach import attach_features, attach_recording, require_face_video
from analysis.importing.game import add_games
from analysis.importing.recording import Recording, SourceGame
from analysis.importing.sessions import add_continuation, add_parts, begin_session, store
from analysis.replay import Presses, Replayed, Replayer
from protocol.errors import LabError
from protocol.progress import Progress

_HIDDEN = f"{PARTIAL}import-"
_SUFFIX = "-imported"
_OVERLAP, _LONGEST_PAUSE, _LONGEST_WEARING = 10, 30 * 60, 48 * 3600
"""Seconds within which one participant's recordings are pieces of one wearing."""


@dataclass
class _Staged:
    name: str
    folder: Path
    info: SessionInfo
    games: list[SourceGame] = field(default_factory=list)
    """Those that have yet to be replayed."""
    existing: Path | None = None
    """The session whose files these replace."""


class Batch:
    """Takes recordings one by one, so that a faulty file is found before any long replay."""

    def __init__(self, study: StudyFolder, scratch: Path) -> None:
        self.scratch = scratch
        self.definition = study.definition()
        self.notices: list[str] = []
        self._study, self._registry = study, study.registry(with_second_copy=True)
        self._known = {entry.folder: entry.info for entry in study.sessions([])}
        self._staged: list[_Staged] = []

    @property
    def sessions(self) -> int:
        """How many are staged."""
        return len(self._staged)

    def add(
        self, name: str, recording: Recording, participant: str | None, progress: Progress
    ) -> None:
        """Stage a new session, or what an earlier import of the same recording lacked."""
        prints, stated = recording.fingerprints(), bool(participant) or recording.identified
        if recording.features:
            raise LabError(
                f"{name} holds facial features, which belong to a session's face video.",
                "Attach it to that session, in the import dialog or with --attach SESSION.",
            )
        if not prints:
            raise LabError(
                f"{name} has no presses, samples or video. {' '.join(recording.notices)}",
                "Add its files, or leave it out.",
            )
        kinds = {*prints, "answers"} if recording.answers else set(prints)
        if self._is_withdrawn(name, recording, prints):
            return
        if existing := self._holder(recording, prints):
            self._complete(name, recording, kinds, prints, existing, progress)
        elif twin := next(
            (s for s in self._staged if {*prints.values()} <= {*s.info.sources}), None
        ):
            self.notices.append(f"{name} is the same recording as {twin.name}, and was skipped.")
        elif participant := participant or self._suggested_id(name, recording):
            sources = [*prints.values(), *recording.origins[1:]]
            if (
                stated
                and kinds == {"signals"}
                and self._join(name, recording, participant, sources)
            ):
                return
            session = begin_session(recording, participant, self.definition, self._study.text())
            session.info.sources = sources
            folder = self._new_folder()
            add_parts(session, recording, kinds, folder, progress)
            recording.streams = {}  # or a long recording is held twice while it is written
            session.info.enrolment_id = self._registry.enrol(participant).id
            session.info.study_id = self._registry.study_id
            store(folder, session)
            self._staged.append(_Staged(name, folder, session.info, recording.games))
            if any(info.participant == participant for info in self._known.values()):
                self.notices.append(f"{name} is a further session of participant {participant}.")

    def attach(
        self, name: str, recording: Recording, existing: Path, participant: str | None
    ) -> None:
        """Stage a session of the study with a wristband recording or facial features added."""
        existing = existing.parent if existing.name == SESSION_FILE else existing
        places = (existing.expanduser().resolve(), self._study.path / existing)
        if (folder := next((place for place in places if place in self._known), None)) is None:
            raise LabError(
                f"{existing} is not a finished session of {self._study.path}.",
                "Name one of that study's session folders.",
            )
        info, prints = self._known[folder], recording.fingerprints()
        if participant not in (None, info.participant):
            raise LabError(
                f"{folder.name} belongs to participant {info.participant}, not {participant}.",
                "Check which session the recording belongs to.",
            )
        if recording.features:
            require_face_video(next(e for e in self._study.sessions([]) if e.folder == folder))
            with self._revising(name, folder) as (session, staged):
                attach_features(session, name, recording.features, staged)
                session.info.notices += recording.notices
            return
        if set(prints) != {"signals"}:
            raise LabError(
                f"{name} is not just a wristband recording.",
                "Attach a file that holds only signals.",
            )
        if prints["signals"] in info.sources:
            self.notices.append(f"{name} is already in {folder.name}.")
            return
        if self._is_withdrawn(name, recording, prints):
            return
        with self._revising(name, folder) as (session, _):
            attach_recording(session, recording)
            session.info.sources += [prints["signals"], *recording.origins[1:]]
            session.info.simulated |= recording.simulated

    def replay(self, progress: Progress) -> None:
        """Replay the games of all new sessions."""
        games = {
            Presses(game.rules, game.actions, game.stage_starts or ()): (staged, game)
            for staged in self._staged
            for game in staged.games
        }
        done: dict[Path, list[tuple[SourceGame, Replayed]]] = {}
        with Replayer(self.scratch) as replayer:
            for presses, replayed in replayer.replay(games, progress):
                staged, game = games[presses]
                (blocks := done.setdefault(staged.folder, [])).append((game, replayed))
                if len(blocks) == len(staged.games):
                    progress(replayer.share, f"Saving {staged.name}")
                    blocks.sort(key=lambda block: block[0].start)
                    session = load_session(staged.folder)
                    store(staged.folder, session, add_games(staged.folder, session, blocks))
                    staged.info = session.info
                    blocks.clear()

    def commit(self) -> list[Path]:
        """Move what was staged into the study, and return the sessions' folders."""
        for staged in self._staged:
            if not staged.existing:
                seal(staged.folder)
        with self._study.editing_registry() as registry:
            registry.study_id = self._registry.study_id
            registry.absorb_own(self._registry)
        folders = []
        for staged in self._staged:
            if folder := staged.existing:
                replace_sealed(folder, list(staged.folder.iterdir()))
            else:
                folder = move(staged.folder, self._study.new_session_path(staged.info.participant))
            told = self._known[folder].notices if staged.existing else []
            self.notices += [f"{staged.name}: {x}" for x in staged.info.notices[len(told) :]]
            folders.append(folder)
        return folders

    def _join(self, name: str, recording: Recording, participant: str, sources: list[str]) -> bool:
        """Add it to the imported session of the same wearing, if there is one."""
        start, end = recording.span()

        def adjoins(info: SessionInfo, *, may_precede: bool) -> bool:
            over = info.start_unix + info.duration
            pause = max(start - over, info.start_unix - end) if may_precede else start - over
            return (
                (info.participant, info.outcome) == (participant, "imported")
                and all(source.startswith("signals:") for source in info.sources)
                and -min(_OVERLAP, info.duration / 10, (end - start) / 10) < pause < _LONGEST_PAUSE
                and max(end, over) - min(start, info.start_unix) < _LONGEST_WEARING
            )

        def extend(session: SessionData) -> None:
            add_continuation(session, recording)
            session.info.sources += sources
            session.info.notices.append("Several files of one wearing were joined.")
            session.info.notices = list(dict.fromkeys(session.info.notices))

        # Marks and traces hold times, so a session that is in the study keeps its start.
        for staged in (s for s in self._staged if adjoins(s.info, may_precede=not s.existing)):
            extend(session := load_session(staged.folder))
            store(staged.folder, session)
            staged.info = session.info
            return True
        revised = {staged.existing for staged in self._staged}
        for folder, info in self._known.items():
            if folder not in revised and adjoins(info, may_precede=False):
                with self._revising(name, folder) as (session, _):
                    extend(session)
                return True
        return False

    def _is_withdrawn(self, name: str, recording: Recording, prints: dict[str, str]) -> bool:
        """Whether it is a withdrawn participant's, under whatever ID. If so, that is noted."""
        start = recording.games[0].start if recording.games else 0
        known = KnownSession(
            sources=[*prints.values(), *recording.origins, *recording.earlier],
            origin=next(iter(prints.values())),
        )
        known.play = PlayPrint.of(recording.actions, start, start)
        for withdrawal in self._registry.withdrawals:
            if not withdrawal.video_only and withdrawal.holds(known):
                who = withdrawal.participant
                self.notices.append(f"{name} was skipped, because participant {who} has withdrawn.")
                return True
        return False

    def _holder(self, recording: Recording, prints: dict[str, str]) -> Path | None:
        """The session that holds this recording's main part, imported or recorded here."""
        main, actions = (
            {next(iter(prints.values())), *recording.origins, *recording.earlier},
            recording.actions,
        )
        for folder, info in self._known.items():
            if main.intersection(info.sources) or (
                actions
                and info.frames == len(actions)
                and 0 <= recording.games[0].start - info.start_unix <= info.duration
                and load_session(folder).game.action.tobytes() == actions
            ):
                return folder
        return None

    def _complete(
        self,
        name: str,
        recording: Recording,
        kinds: set[str],
        prints: dict[str, str],
        existing: Path,
        progress: Progress,
    ) -> None:
        info = self._known[existing]
        # A withdrawn video keeps its fingerprint, so it does not come back.
        held = {source.partition(":")[0] for source in info.sources}
        lacking = kinds - held - {"presses", "answers" if info.answers else ""}
        if info.outcome != "imported" or not lacking:
            self.notices.append(f"{name} is already in the study, as {existing.name}.")
            return
        with self._revising(name, existing) as (session, folder):
            add_parts(session, recording, lacking, folder, progress)
            session.info.sources += [prints[kind] for kind in prints if kind in lacking]
            added = " and ".join(sorted(lacking))
            session.info.notices.append(f"A later import added the {added}.")

    @contextmanager
    def _revising(self, name: str, existing: Path) -> Iterator[tuple[SessionData, Path]]:
        if problems := damage(existing, afresh=True):  # sealing it again would hide them
            raise LabError(f"{existing.name}: {' '.join(problems)}", REPAIR)
        session, folder = load_session(existing), self._new_folder()
        yield session, folder
        store(folder, session, ram_blocks(existing))
        self._staged.append(_Staged(name, folder, session.info, existing=existing))

    def _suggested_id(self, name: str, recording: Recording) -> str | None:
        """The source's own ID, kept apart from the people who were recorded here."""
        participant = check_id(recording.participant[: MAX_ID_LENGTH - len(_SUFFIX)])
        if any(
            info.participant == participant and info.outcome != "imported"
            for info in self._known.values()
        ):
            self.notices.append(
                f"Someone recorded here has the ID {participant}, so {name} gets "
                f"{participant}{_SUFFIX}."
            )
            participant += _SUFFIX
        if participant in self._registry.withdrawn:
            self.notices.append(
                f"{name} was skipped, because participant {participant} has withdrawn. If this is "
                "someone else, import it by itself under another ID."
            )
            return None
        return participant

    def _new_folder(self) -> Path:
        folder = self.scratch / f"session-{uuid.uuid4().hex[:8]}"
        folder.mkdir()
        return folder


@contextmanager
def open_batch(study: StudyFolder) -> Iterator[Batch]:
    """A batch that leaves nothing behind but what it commits. Hold the study's lock."""
    for leftover in study.path.glob(f"{_HIDDEN}*"):  # from an import that was killed
        remove_leftover(leftover)
    with import_scratch(study) as scratch:
        yield Batch(study, scratch)


def import_scratch(study: StudyFolder) -> AbstractContextManager[Path]:
    """A folder inside the study, which the next import removes if this one is killed."""
    return scratch_folder(study.path / f"{_HIDDEN}{uuid.uuid4().hex[:8]}")
