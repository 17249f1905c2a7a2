"""Toadstool Lab from Python: begin with `open_study` or `open_session`. See docs/python.md."""

from importlib.util import find_spec
from pathlib import Path

for _package in ("acquisition", "analysis", "protocol", "resources"):
    _found = getattr(find_spec(_package), "origin", None)
    if _found and Path(_found).resolve().parent != Path(__file__).resolve().with_name(_package):
        raise ImportError(
            f"{_found} hides Toadstool Lab's own package “{_package}”. Rename it, for example to "
            f"my_{_package}, and start Python again."
        )

from analysis.learning.notebook import affect_dataset, affect_predictions, make_env  # noqa: E402
from analysis.session import Session  # noqa: E402
from analysis.study import Study, open_study  # noqa: E402
from protocol.errors import LabError  # noqa: E402

open_session = Session.open

__all__ = [
    "LabError",
    "Session",
    "Study",
    "affect_dataset",
    "affect_predictions",
    "make_env",
    "open_session",
    "open_study",
]
