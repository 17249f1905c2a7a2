"""Sessions' pictures and labels as samples for a network. The pictures stay on disk."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from acquisition.storage.files import sweep, whole_folder
from acquisition.storage.session import DERIVED
from acquisition.streams import Bytes, Floats, Ints
from analysis.learning.affect.models import Model
from analysis.learning.affect.selection import LabelledSession, face_frames
from analysis.learning.affect.splits import Mask
from analysis.learning.sources import visit_title
from analysis.pictures import Pictures
from analysis.session import Session
from protocol.errors import LabError
from protocol.games.engine import engine_of
from protocol.progress import Progress, shares
from protocol.stages import FRAME_RATE

MOMENTS = np.arange(5, FRAME_RATE, 10)
"""The frames of each second that are samples."""
_FIRST, _MIDDLE, _LAST = 0, FRAME_RATE // 2, FRAME_RATE - 1
_WHOLE_SECOND = {
    "both": (("game", _FIRST), ("game", _LAST), ("face", _LAST)),
    "game": (("game", _FIRST), ("game", _LAST), ("game", _MIDDLE)),
    "face": (("face", _FIRST), ("face", _MIDDLE), ("face", _LAST)),
}
"""Each channel's video, and its frame counted from the sample's."""
_ONE_MOMENT = {
    "both": (("game", 0), ("face", 0)),
    "game": (("game", 0),),
    "face": (("face", 0),),
}


def sprite_places(session: Session) -> NDArray[np.float32]:
    """Where the player and the dangers are on each of its frames; see `Engine.sprites`."""
    return np.concatenate(list(map(engine_of(session.info.rules).sprites, session.ram())))


class Samples:
    """The visits' seconds follow one another, and each has the same number of samples."""

    def __init__(
        self, visits: Sequence[LabelledSession], model: Model, inputs: str, progress: Progress
    ) -> None:
        layout = (_WHOLE_SECOND if model.whole_second else _ONE_MOMENT)[inputs]
        moments = np.array([0]) if model.whole_second else MOMENTS
        self.channels = tuple(video for video, _ in layout)
        self._size, self._per_second = model.size, len(moments)
        self.truth = np.concatenate([visit.truth for visit in visits])
        self.second = np.arange(len(self.truth)).repeat(len(moments))
        frames = [(visit.first_frame[:, None] + moments).ravel() for visit in visits]
        pairs = list(zip(visits, frames, strict=True))
        labels = [visit.label[rows] for visit, rows in pairs]
        self.value = self.truth if model.whole_second else np.concatenate(labels)
        self.places = None
        if model.guided and "game" in self.channels:
            self.places = np.concatenate([sprite_places(visit.session)[at] for visit, at in pairs])
        self._starts = np.cumsum([0, *map(len, frames)])
        self._stores: list[list[tuple[Bytes, Ints]]] = []
        for (visit, rows), share in shares(pairs, progress):
            # Masked seconds are cached too, so that every target and recipe shares one cache.
            seconds = np.arange(len(visit.label) // FRAME_RATE) * FRAME_RATE
            self._stores.append([])
            for video, offset in layout:
                offsets = np.concatenate([moments + at for name, at in layout if name == video])
                cached = np.sort((seconds[:, None] + offsets).ravel())
                pictures = cached_frames(visit.session, video, cached, model.size, share)
                self._stores[-1].append((pictures, cached.searchsorted(rows + offset)))

    def within(self, seconds: Mask) -> Ints:
        """Every sample of these seconds."""
        return np.flatnonzero(seconds[self.second])

    def draw(self, seconds: Mask, draws: int, generator: np.random.Generator) -> Ints:
        """Up to `draws` samples of each of these seconds, shuffled."""
        rows = self.within(seconds).reshape(-1, self._per_second)
        return generator.permutation(generator.permuted(rows, axis=1)[:, :draws].ravel())

    def pictures(self, rows: Ints) -> Bytes:
        """These samples as (samples, size, size, channels)."""
        batch = np.empty((len(rows), self._size, self._size, len(self.channels)), np.uint8)
        owners = self._starts.searchsorted(rows, "right") - 1
        for owner in np.unique(owners):
            theirs = owners == owner
            for channel, (pictures, index) in enumerate(self._stores[owner]):
                batch[theirs, :, :, channel] = pictures[index[rows[theirs] - self._starts[owner]]]
        return batch


def video_frames(session: Session, name: str, game_frames: Ints) -> tuple[Path, Floats, Ints]:
    """The "game" or "face" video, its frames' times, and its frames at these moments of play."""
    if name == "game":
        video, times, frames = session.game_video(), session.game_video_stamps(), game_frames
    else:
        video, times = session.face_video(for_sharing=True), session.face_track.time
        frames = face_frames(session)[game_frames]
    if video is None:
        raise LabError(f"{visit_title(session.info)} has no {name} video now.", "Start a new run.")
    return video, times, frames


def cached_frames(
    session: Session, name: str, game_frames: Ints, size: int, progress: Progress
) -> Bytes:
    """Grey (frames, size, size): decoded once, kept in `derived` and mapped from there."""
    video, times, frames = video_frames(session, name, game_frames)
    key = hashlib.sha256(np.r_[frames, video.stat().st_size].tobytes()).hexdigest()[:12]
    home = session.folder / DERIVED / "frames"
    folder = home / f"{name}-{size}-{key}"
    text = f"Reading participant {session.info.participant}'s frames"
    for level in (home.parent, home):  # never the session's own folder, if that was withdrawn
        level.mkdir(exist_ok=True)
    while not folder.exists():
        try:
            with FileLock(home / ".lock", timeout=0.2):
                if not folder.exists():
                    sweep(home)
                    with whole_folder(folder) as temporary:
                        pictures = Pictures(name, video, times, frames, size, size)
                        pictures.write(temporary, progress, text)
        except Timeout:  # another run is decoding this session
            progress(0, text)
    mapped: Bytes = np.load(folder / f"{name}.npy", mmap_mode="r")
    return mapped
