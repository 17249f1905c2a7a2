"""Finding LSL streams, and recognising those of known wristbands."""

import re
from dataclasses import dataclass, field
from typing import Any

from acquisition.devices.lsl.library import load
from acquisition.devices.signals import E4, variant
from acquisition.streams import StreamSpec
from protocol.study import DeviceSettings

SIMULATED = "toadstool-simulated-"
"""How the source id of every simulated stream begins."""
TAG = "tag"
"""The signal that carries button presses."""
AXES = ("acc_x", "acc_y", "acc_z")
"""Signals that are joined into `acc`."""


@dataclass(frozen=True)
class Advert:
    """What one running outlet says about itself."""

    name: str
    type: str
    channels: int
    rate: float
    source_id: str
    host: str
    uid: str
    """New every time that an outlet is made."""
    created: float
    """On its own computer's LSL clock."""
    info: Any = field(default=None, compare=False)

    @property
    def source(self) -> str:
        """Its source id, unless pylsl made one up: those differ at every start."""
        return "" if re.fullmatch(r"-?\d{15,}", self.source_id) else self.source_id


@dataclass(frozen=True)
class Part:
    """A stream's place in a device."""

    advert: Advert
    device: str
    """Shared by one device's streams, and by those of any twin that is named alike."""
    signal: str
    spec: StreamSpec


def find_adverts(settings: DeviceSettings) -> list[Advert]:
    """Every outlet that answers now, oldest first."""
    local = settings.lsl_scope == "machine" and not settings.lsl_peers
    adverts = [
        Advert(
            info.name(),
            info.type(),
            info.channel_count(),
            info.nominal_srate(),
            info.source_id(),
            info.hostname(),
            info.uid(),
            info.created_at(),
            info,
        )
        for info in load(settings).resolve_streams(0.3 if local else 1.0)
    ]
    return sorted(adverts, key=lambda advert: advert.created)


def recognise(advert: Advert) -> Part | None:
    """The stream's place in a wristband, if it comes from an E4 bridge or an EmotiBit."""
    return _e4_bridge(advert) or _emotibit(advert)


_E4_TYPES = {
    "acc": "acc",
    "bvp": "bvp",
    "ppg": "bvp",
    "gsr": "eda",
    "eda": "eda",
    "tmp": "temp",
    "temp": "temp",
    "ibi": "ibi",
    "hr": "hr",
    "batt": "battery",
    "tag": TAG,
}
_E4_NAMES = (
    r"(?P<id>)(?:acc|bvp|gsr|tmp)",  # HectorCarral/Empatica-E4-LSL
    r"(?:acc|bvp|gsr|tmp)_(?P<id>.*)",  # mcherep/Empatica-E4-LSL
    r"Empatica(?P<id>.*?)(?:ACC|PPG|EDA|TEMP|IBI|HR|BATT)",  # gwusk/lsl-sensor-suite
    r"(?P<id>.+)_(?:ACC|BVP|GSR|TEMP|IBI|HR|BATT|TAG)",  # siddhant61/StreamSense
)
_GWUSK_CHUNK = 12


def _e4_bridge(advert: Advert) -> Part | None:
    signal = _E4_TYPES.get(advert.type.lower())
    named = next(filter(None, (re.fullmatch(name, advert.name) for name in _E4_NAMES)), None)
    if not signal or not named:
        return None
    spec = E4.get(signal) or StreamSpec(name=TAG, unit="", nominal_rate=0, source="")
    if advert.channels != (len(spec.channels) or 1):
        return None
    if advert.source_id.startswith(SIMULATED):
        spec = variant(spec, nominal_rate=advert.rate)
    elif advert.name.startswith("Empatica") and spec.nominal_rate:
        # This bridge declares a wrong ACC rate, and may hold samples back to fill a chunk.
        wait = spec.packet_interval + _GWUSK_CHUNK / spec.nominal_rate
        spec = variant(spec, packet_interval=wait)
    elif spec.nominal_rate and advert.rate != spec.nominal_rate:
        if not re.search("empatica|e4", advert.source_id, re.IGNORECASE):
            return None  # another maker's sensor with a similar name
        spec = variant(spec, nominal_rate=advert.rate)
    return Part(advert, f"Empatica E4 {named['id']}".strip(), signal, spec)


_EMOTIBIT = {
    ("PPG_GRN", "PPGGreen"): ("bvp", "counts", "Raw green light, which falls at each pulse."),
    ("EDA", "EDA"): ("eda", "µS", ""),
    ("TEMP1", "Temperature"): ("temp", "°C", ""),
    ("HR", "HeartRate"): ("hr", "bpm", ""),
    ("ACC_X", "AccelerometerX"): ("acc_x", "g", ""),
    ("ACC_Y", "AccelerometerY"): ("acc_y", "g", ""),
    ("ACC_Z", "AccelerometerZ"): ("acc_z", "g", ""),
}


def _emotibit(advert: Advert) -> Part | None:
    if advert.channels != 1 or (advert.name, advert.type) not in _EMOTIBIT:
        return None
    signal, unit, note = _EMOTIBIT[advert.name, advert.type]
    rate = 0 if signal == "hr" else advert.rate
    spec = StreamSpec(
        name="acc" if signal in AXES else signal,
        unit=unit,
        nominal_rate=rate,
        source="",
        channels=E4["acc"].channels if signal in AXES else (),
        note=note,
        packet_interval=0.5 if rate else 0,
    )
    return Part(advert, f"EmotiBit {advert.source}".strip(), signal, spec)


def is_wristband(parts: list[Part]) -> bool:
    """Whether these streams are enough to go by: any sensor might call a lone stream `EDA`."""
    return any(
        part.signal == "bvp" or (part.spec.empatica and part.signal == "eda") for part in parts
    )
