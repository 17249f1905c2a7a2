"""How the default consent form tells a participant what a study's devices record."""

import re

from protocol.forms import ConsentForm
from protocol.roles import LSL_STREAM, WRISTBAND, DeviceRole

_BAND_MEASURES = "measures your pulse, skin conductance, skin temperature and movement"
_BAND = "wristband data", f"A wristband {_BAND_MEASURES}."
_NO_SOUND = " We record no sound."
_SOUND = "sound", "We record sound, which may include your voice."
_STREAMS = {
    "eeg": ("EEG", "Electrodes on your head measure your brain's electrical activity (EEG)."),
    "ecg|ekg": ("ECG", "Electrodes on your body measure your heart's electrical activity (ECG)."),
    "emg": ("EMG", "Electrodes on your skin measure the activity of muscles (EMG)."),
    "eog": ("EOG", "Electrodes near your eyes measure how they move (EOG)."),
    "gaze|pupil|eyes?|eyetrack.*": (
        "eye-tracking data",
        "An eye tracker measures where you look and the size of your pupils.",
    ),
    "eda|gsr": ("skin conductance", "A sensor measures your skin conductance."),
    "ppg|bvp": ("pulse data", "A sensor measures your pulse."),
    "respiration|breathing": ("breathing data", "A sensor measures your breathing."),
    "markers?|events?|triggers?": ("event markers", "We record event markers from other software."),
}
"""By a word of an LSL role's type or name: what the question calls its data, and its sentence."""


def naming(roles: tuple[DeviceRole, ...], form: ConsentForm) -> ConsentForm:
    """A default form, which speaks of one wristband, reworded for these roles."""
    told = dict.fromkeys(part for role in roles for part in _told(role))
    sentences = "".join(f"{sentence} " for _, sentence in told)
    information = form.information.replace(f"{_BAND[1]} We also ", f"{sentences}We also ")
    if _SOUND in told:
        information = information.replace(_NO_SOUND, "")
    if not told:
        information = information.replace("We also ", "We ")
    *first, last = dict.fromkeys(["answers", "button presses", *(data for data, _ in told)])
    question = form.data_question.replace(
        f"answers, button presses and {_BAND[0]}", f"{', '.join(first)} and {last}"
    )
    return form.model_copy(update={"information": information, "data_question": question})


def _told(role: DeviceRole) -> list[tuple[str, str]]:
    name = role.role.replace("_", " ")
    where = f" ({name})" * (role.role != WRISTBAND)
    if role.driver == "ble-hr":
        return [("heart data", f"A heart-rate sensor{where} measures your heartbeats.")]
    if role.driver != LSL_STREAM:
        return [(_BAND[0], f"A wristband{where} {_BAND_MEASURES}.")]
    words = re.findall(r"[a-z]+", (role.type or name).lower())
    known = [told for key, told in _STREAMS.items() if any(re.fullmatch(key, w) for w in words)]
    if role.audio:
        return [*known[:1], _SOUND]
    what = f"{name} ({role.type})" if role.type.lower() not in ("", name) else name
    return known[:1] or [(f"{name} data", f"A further device records this: {what}.")]
