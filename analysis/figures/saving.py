"""Saving a figure, with the numbers that it shows in a table beside it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from acquisition.storage.files import whole_file
from acquisition.storage.inclusion import SessionEntry
from acquisition.storage.study_folder import study_around
from acquisition.storage.uses import note_use
from analysis.figures.chart import Chart, ChartRows, Curve
from analysis.text_files import write_rows
from protocol.errors import LabError
from protocol.progress import Progress, silent

SUFFIXES = ".svg", ".pdf", ".png"
_COLUMNS = "plot", "curve", "category", "x", "y", "low", "high", "x_axis", "y_axis"
_ROWS_AT_ONCE = 20_000


class FigureOrigin(NamedTuple):
    """The recordings that a figure shows."""

    note: Callable[[Path], object]
    """Notes a file among the study's uses, so that a withdrawal can list it."""
    simulated: bool


def note_figure(entry: SessionEntry, path: Path) -> None:
    """Note a figure of one session in its study, if it lies in one."""
    if study := study_around(entry.folder):
        note_use(study, "figure", path, [entry])


def data_path(figure: Path) -> Path:
    """Where a figure's numbers are saved."""
    return figure.with_name(f"{figure.name}.csv")


def save_figure(
    rows: ChartRows, path: Path, origin: FigureOrigin | None = None, progress: Progress = silent
) -> Path:
    """Write the figure in the format that its suffix names, and its data. Return `path`."""
    from analysis.figures.drawing import figure_of, figure_style

    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise LabError(
            f"A figure cannot be saved as “{path.name}”.",
            f"End its name with one of {', '.join(SUFFIXES)}.",
        )
    simulated = bool(origin and origin.simulated)
    rows = [[_as_saved(chart, simulated) for chart in row] for row in rows]
    with ExitStack() as files:
        picture, table = (files.enter_context(whole_file(own)) for own in (path, data_path(path)))
        progress(0, "Drawing")
        with figure_style():
            figure_of(rows).savefig(picture, format=suffix[1:], dpi=300, transparent=False)
        write_rows(table, _table([chart for row in rows for chart in row], progress))
        if origin:
            origin.note(path)
            origin.note(data_path(path))
    return path


def _as_saved(chart: Chart, simulated: bool) -> Chart:
    title = chart.title + " (simulated data)" * simulated
    return replace(chart, title=title, curves=[_in_view(curve, chart) for curve in chart.curves])


def _in_view(curve: Curve, chart: Chart) -> Curve:
    x = np.asarray(curve.x, float)
    start, end = chart.x_range or (-np.inf, np.inf)
    kept = ~((x < start) | (x > end))
    if not (curve.dot_size or curve.bar_width):  # a stroke that crosses an edge keeps both ends
        crossing = ((x[:-1] < start) & (x[1:] > start)) | ((x[:-1] < end) & (x[1:] > end))
        kept[:-1] |= crossing
        kept[1:] |= crossing
    band = curve.band and (np.asarray(curve.band[0])[kept], np.asarray(curve.band[1])[kept])
    return replace(curve, x=x[kept], y=np.asarray(curve.y, float)[kept], band=band)


def _table(charts: list[Chart], progress: Progress) -> Iterator[tuple[object, ...]]:
    """A row per point. A masked value is an empty cell."""
    yield _COLUMNS
    done, total = 0, sum(np.size(curve.x) for chart in charts for curve in chart.curves)
    for chart in charts:
        names = dict(enumerate(chart.categories))
        for curve in chart.curves:
            edges = curve.band or np.full((2, np.size(curve.x)), np.nan)
            points = np.array([curve.x, curve.y, *edges], float).T
            points = points[np.isfinite(points[:, 0])]
            for first in range(0, len(points), _ROWS_AT_ONCE):
                progress(done / total, "Writing its data")
                part = points[first : first + _ROWS_AT_ONCE]
                for cells in np.where(np.isfinite(part), part, np.array(None)).tolist():
                    which = chart.title, curve.name, names.get(round(cells[0]))
                    yield *which, *cells, chart.x_title, chart.y_title
                done += len(part)
