"""Whether this computer can run a study, judged by the checks that a session runs."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from acquisition.busy import refuse_while_recording
from acquisition.devices.bluetooth.link import BluetoothLink
from acquisition.devices.lsl.link import LslLink
from acquisition.devices.rig import assemble
from acquisition.error_log import explain_and_log
from acquisition.quality import Verdict
from acquisition.storage.study_folder import StudyFolder
from app.doctor import computer, equipment
from protocol.errors import LabError
from protocol.study_file import parse_study


def examine(path: Path | None) -> Iterator[Verdict]:
    """Check one thing after another, for this study or the default one. Nothing is stored.

    What would keep a session from running fails; what the study does not need is `unknown`.
    """
    refuse_while_recording("A check of the devices")
    folder = StudyFolder(path) if path else None
    study = folder.definition() if folder else parse_study("")
    rig = assemble(study.devices)
    over_bluetooth = any(isinstance(sensor, BluetoothLink) for sensor in rig.sensors)
    over_lsl = any(isinstance(sensor, LslLink) for sensor in rig.sensors)
    checks: list[tuple[str, Callable[[], list[Verdict]], bool]] = [
        ("Display", computer.display, True),
        ("Disk space", partial(computer.disk, study, folder), True),
        ("Emulator", partial(equipment.game, study), True),
        ("Camera", partial(equipment.camera, rig.camera, study.devices), True),
        ("Bluetooth", partial(equipment.bluetooth, study.devices), over_bluetooth),
        ("LSL", partial(equipment.lsl, study.devices), over_lsl or study.devices.lsl_markers),
        ("Sensors", partial(equipment.sensors, rig.sensors), True),
        ("Extras", computer.extras, True),
    ]
    for title, check, needed in checks:
        try:
            yield from check()
        except Exception as error:  # one check's trouble must not hide the others' results
            known = error if isinstance(error, LabError) else LabError(explain_and_log(error), "")
            cause = known.cause + " This study does not need it." * (not needed)
            yield Verdict(title, title, "fail" if needed else "unknown", cause, known.remedy)
