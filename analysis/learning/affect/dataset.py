"""Sessions' pictures and labels as samples for a network. The pictures stay on disk."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from acquisition.storage.files import sweep, whole_folder
from acquisition.storage.session import DERIVED, FACE_VIDEO, GAME_VIDEO
from acquisition.storage.session_reader import ram_blocks, read_info
from acquisition.streams import Floats, Ints
from analysis.learning.affect.models import Model
from analysis.learning.affect.selection import LabelledSession
from analysis.learning.affect.splits import Mask
from analysis.learning.metrics import Bytes
from analysis.pictures import Pictures
from protocol.games.engine import engine_of
from protocol.progress import Progress, shares
from protocol.stages import FRAME_RATE

_MOMENTS = np.arange(5, FRAME_RATE, 10)
"""The frames of each second that are samples."""
_FIRST, _MIDDLE, _LAST = 0, FRAME_RATE // 2, FRAME_RATE - 1
_WHOLE_SECOND = {
    "both": ((GAME_VIDEO, _FIRST), (GAME_VIDEO, _LAST), (FACE_VIDEO, _LAST)),
    "game": ((GAME_VIDEO, _FIRST), (GAME_VIDEO, _LAST), (GAME_VIDEO, _MIDDLE)),
    "face": ((FACE_VIDEO, _FIRST), (FACE_VIDEO, _MIDDLE), (FACE_VIDEO, _LAST)),
}
"""Each channel's video, and its frame counted from the sample's."""
_ONE_MOMENT = {
    "both": ((GAME_VIDEO, 0), (FACE_VIDEO, 0)),
    "game": ((GAME_VIDEO, 0),),
    "face": ((FACE_VIDEO, 0),),
}


def sprite_places(folder: Path) -> NDArray[np.float32]:
    """Where the player and the dangers are on each of a session's frames; see `Engine.sprites`."""
    find = engine_of(read_info(folder).rules).sprites
    return np.concatenate([find(block) for block in ram_blocks(folder)])


class Samples:
    """The players' seconds follow one another, and each has the same number of samples."""

    def __init__(
        self, players: Sequence[LabelledSession], model: Model, inputs: str, progress: Progress
    ) -> None:
        layout = (_WHOLE_SECOND if model.whole_second else _ONE_MOMENT)[inputs]
        moments = np.array([0]) if model.whole_second else _MOMENTS
        self.channels = tuple("game" if video == GAME_VIDEO else "face" for video, _ in layout)
        self._size, self._per_second = model.size, len(moments)
        self.truth = np.concatenate([each.truth for each in players])
        self.second = np.arange(len(self.truth)).repeat(len(moments))
        frames = [(each.first_frame[:, None] + moments).ravel() for each in players]
        labels = [each.label[rows] for each, rows in zip(players, frames, strict=True)]
        self.value = self.truth if model.whole_second else np.concatenate(labels)
        self.places = None
        if model.guided and "game" in self.channels:
            pairs = zip(players, frames, strict=True)
            self.places = np.concatenate([sprite_places(e.listed.folder)[at] for e, at in pairs])
        self._starts = np.cumsum([0, *map(len, frames)])
        self._stores: list[list[tuple[Bytes, Ints]]] = []
        for (player, share), rows in zip(shares(players, progress), frames, strict=True):
            self._stores.append(
                [self._store(player, layout, moments, rows, each, share) for each in layout]
            )

    def _store(
        self,
        player: LabelledSession,
        layout: Sequence[tuple[str, int]],
        moments: Ints,
        frames: Ints,
        channel: tuple[str, int],
        progress: Progress,
    ) -> tuple[Bytes, Ints]:
        """A channel's pictures, and each sample's row in them."""
        video, offset = channel
        # Masked seconds are cached too, so that every target and recipe shares one cache.
        seconds = np.arange(len(player.game_time) // FRAME_RATE) * FRAME_RATE
        offsets = np.concatenate([moments + each for name, each in layout if name == video])
        cached = np.sort((seconds[:, None] + offsets).ravel())
        is_game = video == GAME_VIDEO
        pictures = cached_frames(
            player.listed.folder / video,
            player.game_time if is_game else player.face_time,
            cached if is_game else player.face[cached],
            self._size,
            progress,
            f"Reading participant {player.listed.info.participant}'s frames",
        )
        return pictures, cached.searchsorted(frames + offset)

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


def cached_frames(
    video: Path, times: Floats, frames: Ints, size: int, progress: Progress, text: str
) -> Bytes:
    """These frames as grey (frames, size, size): decoded once, and kept in `derived`."""
    key = hashlib.sha256(np.r_[frames, video.stat().st_size].tobytes()).hexdigest()[:12]
    home = video.parent / DERIVED / "frames"
    folder = home / f"{video.stem}-{size}-{key}"
    for each in (home.parent, home):  # never the session's own folder, if that was withdrawn
        each.mkdir(exist_ok=True)
    while not folder.exists():
        try:
            with FileLock(home / ".lock", timeout=0.2):
                if not folder.exists():
                    sweep(home)
                    with whole_folder(folder) as temporary:
                        pictures = Pictures(video.stem, video, times, frames, size, size)
                        pictures.write(temporary, progress, text)
        except Timeout:  # another run is decoding this session
            progress(0, text)
    mapped: Bytes = np.load(folder / f"{video.stem}.npy", mmap_mode="r")
    return mapped
