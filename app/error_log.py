"""Keeps the traceback of the last unexpected failure, which users are never shown."""

import traceback
from contextlib import suppress
from datetime import datetime

from acquisition.machine import home
from protocol.errors import LabError, explain


def explain_and_log(error: BaseException) -> str:
    """The failure in words. One that no remedy was written for goes to `error.log` too."""
    if not isinstance(error, LabError):
        with suppress(OSError):  # a full disk may be the very failure
            details = "".join(traceback.format_exception(error))
            (home() / "error.log").write_text(f"{datetime.now()}\n{details}", encoding="utf-8")
    return explain(error)
