"""What OpenFace or py-feat found in a session's face video. Times are on the session clock.

They are face data, so they have a file of their own, which goes wherever the video does.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured, unstructured_to_structured
from numpy.typing import NDArray

from acquisition.spans import Spans, inside, seconds_in
from acquisition.streams import Floats

PREFIX = "face_"
"""Starts the names of their measures."""
USABLE = f"{PREFIX}usable"
_MEANINGS = {
    r"AU\d\d_r": ("0 to 5", "intensity of an action unit, by OpenFace"),
    r"AU\d\d_c": ("share", "presence of an action unit, by OpenFace"),
    r"pose_R[xyz]": ("rad", "rotation of the head, by OpenFace"),
    r"pose_T[xyz]": ("mm", "place of the head, by OpenFace"),
    r"gaze_angle_[xy]": ("rad", "direction of gaze, by OpenFace"),
    r"AU\d\d": ("0 to 1", "probability of an action unit, by py-feat"),
    "anger|disgust|fear|happiness|sadness|surprise|neutral": (
        "0 to 1",
        "probability of an expression, by py-feat",
    ),
    "Pitch|Roll|Yaw": ("as in the file", "rotation of the head, by py-feat"),
}
_LEAST_SECONDS = 1
"""Spans that show the face for less have no values."""


def meaning_of(name: str) -> tuple[str, str] | None:
    """A feature's unit and what it is. None for what is not kept, such as a landmark."""
    return next((told for form, told in _MEANINGS.items() if re.fullmatch(form, name)), None)


@dataclass(frozen=True)
class FacialFeatures:
    """A row for each video frame that was examined; NaN where the participant was not found."""

    names: tuple[str, ...]
    frame: NDArray[np.intp]
    """Counted from 0, in order."""
    values: NDArray[np.float32]

    @classmethod
    def load(cls, path: Path) -> Self:
        """What `save` stored."""
        table = np.load(path)
        rows = structured_to_unstructured(table)
        return cls(table.dtype.names[1:], rows[:, 0].astype(np.intp), rows[:, 1:])

    def save(self, path: Path) -> None:
        """Store them as one NumPy table. Its floats count the frames of six days exactly."""
        rows = np.c_[self.frame, self.values].astype(np.float32)
        np.save(path, unstructured_to_structured(rows, names=["frame", *self.names]))

    @property
    def found(self) -> NDArray[np.bool_]:
        """Which rows have the participant's face."""
        return np.asarray(np.isfinite(self.values).any(axis=1))

    def measures(self, frame_times: Floats, segments: list[Spans]) -> list[dict[str, float]]:
        """For each segment's spans: each feature's mean, and the share of time that it rests on."""
        every, found = frame_times[self.frame], self.found
        period = float(np.median(np.diff(every))) if len(every) > 1 else 0
        time, values, rows = every[found], self.values[found], []
        for spans in segments:
            near = slice(*time.searchsorted([spans[0, 0], spans[-1, 1]] if len(spans) else [0, 0]))
            seen = np.ma.masked_invalid(values[near][inside(time[near], spans)]).astype(float)
            means = np.full(len(self.names), np.nan)
            if (seconds := len(seen) * period) >= _LEAST_SECONDS:
                means = seen.mean(axis=0).filled(np.nan)
            row = {PREFIX + name: float(mean) for name, mean in zip(self.names, means, strict=True)}
            rows.append(row | {USABLE: min(seconds / (seconds_in(spans) or 1), 1.0)})
        return rows
