"""Sessions just long enough to train on. The emulator plays once, and the rest are copies."""

import functools
import shutil
import tempfile
from pathlib import Path

import numpy as np

from acquisition.storage.checksums import seal
from acquisition.storage.session import FACE_VIDEO, VideoTrack, new_id
from acquisition.storage.session_reader import load_session, ram_blocks
from acquisition.storage.session_writer import write_session
from acquisition.storage.study_folder import StudyFolder
from analysis.measures.labels import Labels
from protocol.forms import Consent
from tests.synthetic import make_session

SECONDS = 30


@functools.cache
def _template():
    def swell(session):
        bvp = session.streams["bvp"]
        bvp.values = bvp.values * (1 + 0.4 * np.sin(bvp.time / 2))

    keeper = tempfile.TemporaryDirectory()
    study = StudyFolder.open_or_create(Path(keeper.name, "study"))
    return keeper, make_session(study, frames=60 * SECONDS, edit=swell)


def add_player(study, participant="1", *, video=True, **info):
    folder = shutil.copytree(_template()[1], study.new_session_path(participant))
    session = load_session(folder)
    described = {"participant": participant, "consent": Consent(data=True, video=video)}
    with study.editing_registry() as registry:
        described |= {"session_id": new_id(), "enrolment_id": registry.enrol(participant).id}
    session.info = session.info.model_copy(update=described | info)
    if not video:
        session.video = VideoTrack()
        (folder / FACE_VIDEO).unlink()
    write_session(folder, session, list(ram_blocks(folder)))
    seal(folder)
    return folder


def how_far(session, target="", recipe=""):
    """A label that the frames show: how far along the stage Mario is."""
    ram = np.concatenate(list(session.ram())).astype(float)
    return Labels((256 * ram[:, 0x6D] + ram[:, 0x86]) / 400, np.ones(len(ram), bool))
