"""Sessions of a few bytes, each with a number that can be found in every one of its files."""

import functools
import tempfile
import time
from pathlib import Path

import numpy as np

from acquisition.storage.backup import back_up
from acquisition.storage.checksums import seal
from acquisition.storage.session import (
    FACE_VIDEO,
    GAME_VIDEO,
    SESSION_FILE,
    SessionData,
    SessionInfo,
    VideoTrack,
    new_id,
)
from acquisition.storage.session_writer import write_session
from acquisition.storage.study_folder import StudyFolder
from acquisition.streams import Stream, StreamSpec
from protocol.errors import LabError
from protocol.forms import Consent
from protocol.study_file import parse_study

_BLANKS = {"session_id": "5" * 32, "enrolment_id": "e" * 32, "study_id": "d" * 32}
_START = 1111111111.111111


def samples(number):
    return np.full(8, number + 0.625)


def content(name, number):
    """What stands in a video or a signed form."""
    return f"{name} of session {number}.".encode()


def keeping_copies(path, place):
    """A study with both its second places in `place`."""
    text = f"[study]\nbackup_folder = '{place}'\nconsent_backup_folder = '{place / 'forms'}'\n"
    return StudyFolder.open_or_create(path, text)


@functools.cache
def _template(participant, video, visit):
    consent = Consent(data=True, video=video)
    info = SessionInfo(
        participant=participant,
        start_unix=_START,
        outcome="completed",
        consent=consent,
        visit=visit,
        **_BLANKS,
    )
    spec = StreamSpec(name="eda", unit="µS", nominal_rate=4, source="test")
    session = SessionData(info, parse_study(""), "")
    session.streams["eda"] = Stream(spec, np.arange(8) / 4, samples(-1))
    session.video = VideoTrack(np.arange(2.0 * video), np.arange(2.0 * video))
    with tempfile.TemporaryDirectory() as folder:
        write_session(Path(folder), session)
        return Path(folder, SESSION_FILE).read_bytes()


def record(study, participant, number, *, video=True, visit=1, days_ago=0):
    """Leave what a recording leaves. The file is a patched template, as writing one is slow."""
    with study.editing_registry() as registry:
        ids = new_id(), registry.enrol(participant).id, registry.study_id
    data = _template(participant, video, visit)
    start = time.time() - days_ago * 86_400
    changes = [*zip(_BLANKS.values(), ids, strict=True), (f"{_START:.6f}", f"{start:.6f}")]
    for blank, value in changes:
        data = data.replace(blank.encode(), value.encode())
    (folder := study.new_session_path(participant)).mkdir()
    (folder / SESSION_FILE).write_bytes(
        data.replace(samples(-1).tobytes(), samples(number).tobytes())
    )
    for name in [GAME_VIDEO] + [FACE_VIDEO] * video:
        (folder / name).write_bytes(content(name, number))
    seal(folder)
    (form := study.consent_path(participant, ids[0])).parent.mkdir(exist_ok=True)
    form.write_bytes(content("form", number))
    try:
        back_up(study, folder)
    except LabError as error:
        assert "cannot be reached" in error.cause
    return folder


def e4_export(folder, number, start=1_600_000_000):
    """A wristband's export that can be imported."""
    folder.mkdir(exist_ok=True)
    lines = [int(start), 4, *samples(number)]
    (folder / "EDA.csv").write_text("\n".join(f"{line:.6f}" for line in lines) + "\n")
    return folder


def spoil(file):
    """Flip one bit: of a sample, if the file has some."""
    data = bytearray(file.read_bytes())
    found = (data.find(samples(number).tobytes()) for number in range(100))
    data[next((at + 6 for at in found if at >= 0), 0)] ^= 1
    file.write_bytes(data)


def listed(study):
    """Whose sound sessions a study has, oldest first."""
    return [entry.info.participant for entry in study.sound_sessions([])]


def contents(root):
    """Every file under `root` but the locks."""
    files = (path for path in root.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}


def traces(root, number):
    """The files under `root` that hold something of a session."""
    signs = samples(number).tobytes()[8:], f"of session {number}.".encode()
    files = (path for path in root.rglob("*") if path.is_file())
    return sorted(path for path in files if any(sign in path.read_bytes() for sign in signs))
