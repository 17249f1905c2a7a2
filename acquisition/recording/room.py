"""Whether the disks can take a session."""

import os
import shutil
import tempfile
from pathlib import Path

from protocol.errors import LabError
from protocol.study import StudyDefinition

RESERVE = 100e6
"""Bytes kept free for the signals and the game: below this, face video is dropped."""
_FACE, _GAME, _SIGNALS = 520e3, 320e3, 30e3  # upper bounds in bytes a second


def session_bytes(study: StudyDefinition) -> int:
    """The most that the study's longest visit takes on disk."""
    in_play = _GAME + _FACE * study.devices.camera
    return max(
        int(sum((p.seconds or 300) * (_SIGNALS + in_play * (p.kind == "play")) for p in phases))
        for phases in (study.schedule(visit=visit + 1) for visit in range(study.design.visits))
    )


def prove_room(study: StudyDefinition, folder: Path, journals: Path) -> None:
    """Write to both folders, and check that they hold the journal and the saved session at once."""
    copies = 2 if folder.stat().st_dev == journals.stat().st_dev else 1
    needed = copies * session_bytes(study) + RESERVE
    for place in (folder, journals):
        try:
            with tempfile.TemporaryFile(dir=place, buffering=0) as probe:
                probe.write(bytes(65536))
                os.fsync(probe.fileno())
        except OSError as error:
            raise LabError(
                f"Nothing can be written in {place}: {error.strerror}.",
                "Check its permissions and free space, or choose another folder.",
            ) from error
        if (free := shutil.disk_usage(place).free) < needed:
            raise LabError(
                f"A session needs {needed / 1e6:,.0f} MB in {place}, and {free / 1e6:,.0f} MB "
                "are free.",
                "Free some space there, or shorten the study's phases.",
            )
