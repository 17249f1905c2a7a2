"""A session's signals, kept in its `derived` folder until the session or its marks change."""

from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from acquisition.storage.files import whole_file
from acquisition.storage.session import DERIVED, SESSION_FILE
from acquisition.storage.session_reader import load_session
from analysis.annotations import load_marks
from analysis.signals.derive import About, Signals, derive
from analysis.signals.eda import Conductance
from analysis.signals.heart import Cycles
from protocol.progress import Progress, silent

CACHE_FILE = "signals.npz"
_METHOD = 2
"""Raise this whenever `derive` would give other numbers."""
_ARRAYS = ("time", "heart_rate", "published_amplitude", "wave")


def session_signals(folder: Path, progress: Progress = silent) -> Signals:
    """The signals of the session in `folder`, computed only if no current copy is kept."""
    marks, path, source = load_marks(folder), folder / DERIVED / CACHE_FILE, ""
    with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile):
        stat = (folder / SESSION_FILE).stat()
        source = repr((_METHOD, stat.st_size, stat.st_mtime_ns, [mark[:2] for mark in marks]))
        if kept := _read(path, source):
            return kept
    signals = derive(load_session(folder), marks, progress)
    with suppress(OSError):  # a study that is read-only, or a session withdrawn meanwhile
        _write(path, source, signals)
    return signals


def _read(path: Path, source: str) -> Signals | None:
    with path.open("rb") as file, np.load(file) as kept:
        if kept["source"] != source:
            return None
        return Signals(
            about=About.model_validate_json(kept["about"].item()),
            cycles=Cycles(*(kept[each.name] for each in fields(Cycles))),
            eda=Conductance(*(kept[each.name] for each in fields(Conductance))),
            **{name: kept[name] for name in _ARRAYS},
        )


def _write(path: Path, source: str, signals: Signals) -> None:
    arrays = {name: getattr(signals, name) for name in _ARRAYS}
    arrays |= vars(signals.cycles) | vars(signals.eda)
    path.parent.mkdir(exist_ok=True)
    with whole_file(path) as temporary, temporary.open("wb") as file:
        np.savez(file, source=source, about=signals.about.model_dump_json(), **arrays)
