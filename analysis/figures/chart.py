"""A plot as data, which the window, a saved figure and a report all draw alike."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from acquisition.streams import Floats

type Range = tuple[float, float]


@dataclass(frozen=True)
class Curve:
    """A line that breaks at each NaN. One without a name is not in the legend."""

    name: str
    x: ArrayLike
    y: ArrayLike
    colour: int = 0
    """An index into the curve colours, which wraps round."""
    dashed: bool = False
    band: tuple[ArrayLike, ArrayLike] | None = None
    """Its lower and upper edge. On dots, it is drawn as whiskers."""
    bar_width: float = 0
    """If not 0, it is drawn as bars."""
    dot_size: int = 0
    """If not 0, it is drawn as dots of so many pixels."""
    gaps: Floats = field(default_factory=lambda: np.empty((0, 2)))
    """Rows of start and end along x. The line breaks there too."""
    faint: bool = False
    """Whether it is one of many behind a mean. Its name is then only in the saved data."""

    @property
    def in_legend(self) -> bool:
        """Whether a legend names it."""
        return bool(self.name) and not self.faint


@dataclass(frozen=True)
class Chart:
    """Curves on one pair of axes. Without a range, an axis fits the curves."""

    title: str
    x_title: str = ""
    y_title: str = ""
    curves: Sequence[Curve] = ()
    x_range: Range | None = None
    y_range: Range | None = None
    categories: Sequence[str] = ()
    """The names of the places 0, 1, … along x."""
    levels: Sequence[str] = ()
    """And along y."""
    zero: Literal["", "y", "xy"] = ""
    """The axes on which a line marks zero."""
    stretches: Sequence[tuple[str, float, float]] = ()
    """Tinted in a saved figure: a label, a start and an end along x."""
    caption: str = ""


type ChartRows = Sequence[Sequence[Chart]]
"""The panels of a figure, row by row."""


def range_around(main: Sequence[ArrayLike], lesser: Sequence[ArrayLike] = ()) -> Range | None:
    """A scale for all of `main`, and as much of `lesser` as leaves `main` a third of it."""
    values, others = (np.concatenate([[], *map(np.ravel, part)]) for part in (main, lesser))
    if not len(values := values[np.isfinite(values)]):
        return None
    low, high = values.min(), values.max()
    reach = high - low or abs(high) or 1
    shown = np.r_[low, high, others[np.isfinite(others)].clip(low - reach, high + reach)]
    margin = 0.05 * (np.ptp(shown) or reach)
    return float(shown.min() - margin), float(shown.max() + margin)
