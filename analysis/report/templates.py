"""Filling the templates in `resources/report`."""

import math
import time
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from acquisition.spans import seconds_in
from analysis import formatting
from analysis.colours import DARK_CURVE_COLOURS
from analysis.figures.drawing import SHADES

STUDY_PAGE = "index.html"
SESSION_PAGE = "report-{}.html"
"""Takes the path of the session's folder within the study."""
_NONE = "–"


def _number(value: float | None, decimals: int = 0, unit: str = "") -> str:
    if value is None or not math.isfinite(value):
        return _NONE
    return f"{value:z,.{decimals}f}\N{NO-BREAK SPACE}{unit}".strip().replace("-", "−")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("resources", "report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number=_number,
        share=formatting.share,
        clock=lambda seconds, decimals=0: (
            _NONE if seconds is None else formatting.clock(seconds, decimals)
        ),
        date=formatting.date,
        seconds_in=seconds_in,
        counted=formatting.count,
        progress_made=formatting.progress_made,
        phase_title=formatting.phase_title,
        name_title=formatting.name_title,
        event_text=formatting.event_text,
        stream_title=formatting.stream_title,
    )
    environment.globals.update(shades=SHADES, dark_curves=DARK_CURVE_COLOURS, study_page=STUDY_PAGE)
    return environment


def render(template: str, **content: object) -> str:
    """A whole page. Text in `content` is escaped."""
    return (
        _environment()
        .get_template(template)
        .render(content, written=time.time(), zone=time.strftime("%Z"))
    )
