"""How good a session's signals were. Spans are seconds on the session clock."""

from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from acquisition.quality import measures
from acquisition.spans import Spans, as_spans, union
from acquisition.streams import Stream
from analysis.signals.sampling import sample_rate, unbroken_stretches

_FEWEST_SAMPLES = 4
"""In each second of acceleration that is judged."""


class Quality(BaseModel):
    """Shares of active play, or of the whole session if it has none. None: no such stream."""

    coverage: float | None = Field(title="Coverage")
    pulse: float | None = Field(title="Usable pulse")
    still: float | None = Field(title="Still wrist")
    contact: float | None = Field(title="Skin contact")

    def titled(self) -> dict[str, float]:
        """The shares that there are, by what people call them."""
        fields = Quality.model_fields
        return {str(fields[name].title): share for name, share in self if share is not None}


class Motion(NamedTuple):
    """What an accelerometer tells."""

    recorded: Spans
    moved: Spans
    acceleration: list[Stream]


def find_motion(parts: list[Stream], threshold: float) -> Motion:
    """Judge the parts of one device's acceleration, second by second, against so many g."""
    recorded, moved, judged = [], [], []
    for acc in parts:
        if acc.is_text or (size := round(sample_rate(acc))) < _FEWEST_SAMPLES:
            continue
        judged.append(acc)
        for time, values in unbroken_stretches(acc):
            recorded.append((time[0], time[-1]))
            seconds = np.arange(0, len(time), size)[:, None] + np.arange(size + 1)
            seconds = seconds.clip(max=len(time) - 1)
            shaken = measures.motions(values.reshape(len(time), -1)[seconds]) > threshold
            moved.append(time[seconds[shaken][:, [0, -1]]])
    return Motion(union([as_spans(recorded)]), union(moved), judged)
