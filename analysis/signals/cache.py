"""A session's signals, kept in its `derived` folder until what they were made from changes."""

from contextlib import suppress
from dataclasses import fields
from functools import lru_cache
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from pydantic import BaseModel

from acquisition.storage.files import whole_file, write_text
from acquisition.storage.session import DERIVED, SESSION_FILE
from acquisition.storage.study_folder import STUDY_FILE, StudyFolder
from analysis.annotations import Mark, mark_spans
from analysis.signals.derive import Provenance, Signals
from analysis.signals.eda import Conductance
from analysis.signals.heart import Cycles
from analysis.signals.quality import Quality
from protocol.study import SignalSettings

CACHE_FILE = "signals.npz"
_METHOD = 5
"""Raise this whenever `derive` would give other numbers."""
_PARTS = {"cycles": Cycles, "pulse": Cycles, "eda": Conductance}
_ARRAYS = [field.name for field in fields(Signals) if field.name not in {"provenance", *_PARTS}]


class _KeptQuality(BaseModel):
    key: str
    quality: Quality


class SignalCache:
    """For the session in `folder`, with these marks and corrections and its study's settings.

    `prefix` starts the names of its files.
    """

    def __init__(self, folder: Path, marks: list[Mark], corrections: str, prefix: str) -> None:
        self.marks, self.settings = mark_spans(marks), study_settings(folder)
        self.key = repr((_METHOD, _version(folder / SESSION_FILE), self.marks.tolist()))
        self.key += self.settings.model_dump_json() + corrections
        self._signals = folder / DERIVED / f"{prefix}{CACHE_FILE}"
        self._quality = folder / DERIVED / f"{prefix}quality.json"

    def quality(self) -> Quality | None:
        """The kept quality, if it is current."""
        with suppress(OSError, ValueError):
            kept = _KeptQuality.model_validate_json(self._quality.read_bytes())
            return kept.quality if kept.key == self.key else None
        return None

    def signals(self) -> Signals | None:
        """The kept signals, if they are current."""
        unreadable = suppress(OSError, ValueError, KeyError, EOFError, BadZipFile)
        with unreadable, self._signals.open("rb") as file, np.load(file) as kept:
            if kept["key"] == self.key and self.quality():
                parts = {
                    name: part(*(kept[f"{name}.{field.name}"] for field in fields(part)))
                    for name, part in _PARTS.items()
                }
                provenance = Provenance.model_validate_json(kept["provenance"].item())
                return Signals(provenance, **parts, **{name: kept[name] for name in _ARRAYS})
        return None

    def keep(self, signals: Signals) -> Signals:
        """Store them, where that is possible."""
        arrays = {name: getattr(signals, name) for name in _ARRAYS}
        for name in _PARTS:
            arrays |= {f"{name}.{key}": rows for key, rows in vars(getattr(signals, name)).items()}
        with suppress(OSError):  # a study that is read-only, or a session withdrawn meanwhile
            self._signals.parent.mkdir(exist_ok=True)
            with whole_file(self._signals) as temporary, temporary.open("wb") as file:
                provenance = signals.provenance.model_dump_json()
                np.savez(file, key=self.key, provenance=provenance, **arrays)
            kept = _KeptQuality(key=self.key, quality=signals.quality)
            write_text(self._quality, kept.model_dump_json())
        return signals


def study_settings(folder: Path) -> SignalSettings:
    """Those of the study that a session's folder lies in; outside any, the defaults."""
    for place in folder.parents:
        if version := _version(place / STUDY_FILE):
            return _settings(place, version)
    return SignalSettings()


@lru_cache(8)
def _settings(study: Path, version: object) -> SignalSettings:
    return StudyFolder(study).definition().signals


def _version(file: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        stat = file.stat()
        return stat.st_size, stat.st_mtime_ns
    return None
