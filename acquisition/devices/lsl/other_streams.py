"""Any other LSL stream that the operator ticks."""

import json
import math
import re

from acquisition.devices.choices import Unit
from acquisition.devices.lsl.discovery import Advert, Part, find_adverts, is_wristband
from acquisition.devices.lsl.link import LslLink
from acquisition.devices.lsl.reader import Reader
from acquisition.devices.signals import as_declared, variant
from acquisition.devices.wristbands.lsl import LslWristband
from acquisition.streams import StreamSpec
from protocol.study import DeviceSettings

MAX_STREAMS = 16
_TEXT_FORMAT = 3
"""LSL's `cf_string`."""


class LslStream(LslLink):
    """Any one LSL stream, numbers or text, recorded as it comes."""

    def __init__(self, settings: DeviceSettings, unit: Unit, taken: set[str]) -> None:
        """Its stream gets a name that is safe in a path and not in `taken`, and adds it there."""
        super().__init__(settings, unit)
        (name, *_), _ = json.loads(unit.address)
        stem = "lsl_" + (re.sub(r"[^a-z0-9]+", "_", name.lower())[:40].strip("_") or "stream")
        names = (stem, *(f"{stem}_{number}" for number in range(2, len(taken) + 2)))
        self.stream_name = next(name for name in names if name not in taken)
        taken.add(self.stream_name)

    @classmethod
    def scan(cls, settings: DeviceSettings) -> list[Unit]:
        """The streams that are no part of a recognised wristband."""
        adverts = find_adverts(settings)
        worn = {
            part.advert
            for _, parts in LslWristband._devices(adverts)
            if is_wristband(parts)
            for part in parts
        }
        return [unit for unit, _ in cls._devices([a for a in adverts if a not in worn])]

    @classmethod
    def _part(cls, advert: Advert) -> Part:
        rate = advert.rate if math.isfinite(advert.rate) else 0
        spec = StreamSpec(
            name="",
            unit="",
            nominal_rate=rate,
            source="",
            note=f"LSL stream “{advert.name}” of type “{advert.type}”.",
            packet_interval=max(1, 2 / rate) if rate > 0 else 0,
        )
        return Part(advert, ", ".join(filter(None, (advert.name, advert.type))), "", spec)

    @classmethod
    def _identity(cls, part: Part) -> list[str]:
        advert = part.advert
        shape = f"{advert.channels} of {advert.info.channel_format()} at {advert.rate:g}"
        return [advert.name, advert.type, advert.source, advert.host, shape]

    def _spec(self, part: Part, reader: Reader) -> StreamSpec:
        labels, units = [], []
        channel = reader.description.desc().child("channels").child("channel")
        for number in range(1, part.advert.channels + 1):
            labels.append(channel.child_value("label") or str(number))
            units.append(channel.child_value("unit"))
            channel = channel.next_sibling()
        is_text = reader.description.channel_format() == _TEXT_FORMAT
        declared = as_declared(self.stream_name, part.advert.type, labels, units, is_text=is_text)
        return variant(part.spec, **declared)
