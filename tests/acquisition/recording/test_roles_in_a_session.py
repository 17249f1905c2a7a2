import numpy as np
import pytest

from acquisition.devices.simulators import lsl_stream
from acquisition.storage.session_reader import load_session
from analysis.session import Session
from tests.running import until

pytestmark = pytest.mark.xdist_group("lsl")

STUDY = """
[devices]
camera = false
roles = [{role = "chest", driver = "ble-hr"}, {role = "eyes", driver = "lsl-stream", type = "Gaze"}]
"""


def test_each_role_is_stored_apart_and_a_blind_eye_tracker_is_red_and_0_percent(
    study, start, monkeypatch
):
    def blind(time):
        return np.full((len(time), 3), np.nan)

    models = [model._replace(signal=blind) for model in lsl_stream._MODELS]
    monkeypatch.setattr(lsl_stream, "_MODELS", models)
    (study.path / "study.toml").write_text(STUDY)
    run = start().reach("play").play()
    assert until(lambda: run.alarm("Eyes")).message == "0% of its samples hold numbers."
    assert [device.state for device in run.view().devices if device.name == "Eyes"] == ["fault"]
    folder = run.end()
    stored = load_session(folder)
    assert stored.streams.keys() >= {"bvp", "eda", "chest_ibi", "chest_hr", "eyes_simulated"}
    assert list(stored.packets) == ["chest_heart_rate"]
    assert stored.info.quality["complete"] == stored.info.quality["complete:eyes"] == 0
    assert "Eyes has a signal for 0% of play." in stored.info.notices
    assert Session.open(folder).quality().coverage == 0
