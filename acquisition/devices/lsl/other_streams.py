"""Any one LSL stream that fills a role."""

import math
import re
from xml.etree.ElementTree import fromstring

import numpy as np

from acquisition.clock import now
from acquisition.devices.base import Block
from acquisition.devices.choices import Unit
from acquisition.devices.declared import Declaration
from acquisition.devices.lsl.discovery import Advert, Part, find_adverts, is_wristband
from acquisition.devices.lsl.link import LslLink
from acquisition.devices.lsl.reader import Reader
from acquisition.devices.signals import LISTENING, variant
from acquisition.devices.wristbands.lsl import LslWristband
from acquisition.streams import CONTINUOUS, StreamSpec, kind_declared
from protocol.roles import LSL_STREAM
from protocol.study import DeviceSettings

_TEXT_FORMAT = 3
"""LSL's `cf_string`."""
_SOUND = re.compile(r"audio|sound|voice|speech|microphone|\bmic\b", re.IGNORECASE)
_SPEECH_RATE = 4000  # samples a second from which words can be made out


class LslStream(LslLink):
    """Any one LSL stream, numbers or text, recorded as it comes."""

    driver = LSL_STREAM
    _announced = False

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
    def _described(cls, unit: Unit, advert: Advert) -> Unit:
        fast = advert.rate >= _SPEECH_RATE
        hinted = _SOUND.search(advert.name) or not advert.type
        declared = _SOUND.search(advert.type) and advert.info.channel_format() != _TEXT_FORMAT
        return unit.model_copy(
            update={
                "name": advert.name,
                "type": advert.type,
                "channels": advert.channels,
                "rate": advert.rate if math.isfinite(advert.rate) else 0,
                "audio": bool(declared or (fast and hinted)),
            }
        )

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

    def _check(self, unit: Unit) -> None:
        """A stream of markers or the like is well before its first sample."""
        super()._check(unit)
        for reader in self._readers.values():
            sporadic = not (reader.advert.rate or kind_declared(reader.advert.type) in CONTINUOUS)
            if reader.description and sporadic and not self._announced:
                self._announced = True
                self._sink.event(LISTENING, self.role.role, now())
                if not self._outputs:
                    spec = self._own(self._spec(self._part(reader.advert), reader), unit)
                    self._sink.samples(Block(spec, np.empty(0), now()))

    def _spec(self, part: Part, reader: Reader) -> StreamSpec:
        name = re.sub(r"[^a-z0-9]+", "_", part.advert.name.lower())[:40].strip("_") or "stream"
        declared = Declaration.of_xml(fromstring(reader.description.as_xml()))
        return variant(part.spec, **declared.fields(name))


LINK = LslStream
