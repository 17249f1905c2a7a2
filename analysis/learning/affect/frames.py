"""Small grey copies of a session's frames, decoded once and kept in its `derived` folder."""

import hashlib
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from acquisition.storage.files import sweep, whole_folder
from acquisition.storage.session import DERIVED
from acquisition.streams import Floats, Ints
from analysis.pictures import Pictures
from protocol.progress import Progress

type Bytes = NDArray[np.uint8]


def cached_frames(
    video: Path, times: Floats, frames: Ints, size: int, progress: Progress, text: str
) -> Bytes:
    """These frames of a video as (frames, size, size), mapped from disk."""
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
