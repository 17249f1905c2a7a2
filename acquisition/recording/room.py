"""Whether the disks can take a session."""

import os
import shutil
import tempfile
from pathlib import Path

from protocol.errors import LabError
from protocol.roles import LSL_STREAM, DeviceRole
from protocol.study import StudyDefinition

RESERVE = 100e6
"""Bytes kept free for the signals and the game: below this, face video is dropped."""
_FACE, _GAME, _SIGNALS = 520e3, 320e3, 30e3  # upper bounds in bytes a second
_STAMPS = 56  # bytes that go with each sample
_UNDECLARED_CHANNELS, _UNDECLARED_RATE = 32, 500


def _role_bytes(role: DeviceRole) -> float:
    """Bytes a second. A stream's width and rate are guessed unless its role declares them."""
    if role.driver != LSL_STREAM:
        return _SIGNALS
    channels = role.channels or (_UNDECLARED_CHANNELS if role.type.lower() in ("", "eeg") else 8)
    return _SIGNALS + (role.rate or _UNDECLARED_RATE) * (8 * channels + _STAMPS)


def session_bytes(study: StudyDefinition) -> int:
    """The most that the study's longest visit takes on disk."""
    signals = max(_SIGNALS, sum(map(_role_bytes, study.devices.all_roles)))
    in_play = _GAME + _FACE * study.devices.camera
    return max(
        int(sum((p.seconds or 300) * (signals + in_play * (p.kind == "play")) for p in phases))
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
