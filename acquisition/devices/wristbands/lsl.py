"""An Empatica E4 through any of four LSL bridges, or an EmotiBit."""

import numpy as np

from acquisition.devices.choices import Unit
from acquisition.devices.lsl.discovery import Advert, Part, find_adverts, is_wristband, recognise
from acquisition.devices.lsl.link import LslLink
from acquisition.devices.lsl.reader import Chunk
from protocol.study import DeviceSettings

_TEXT = 3  # LSL's channel format for strings


class LslWristband(LslLink):
    """The streams that `recognise` knows, recorded under the names of the E4's signals."""

    @classmethod
    def scan(cls, settings: DeviceSettings) -> list[Unit]:
        """The real wristbands that are publishing."""
        found = cls._devices(find_adverts(settings))
        return [unit for unit, parts in found if is_wristband(parts)]

    @classmethod
    def _part(cls, advert: Advert) -> Part | None:
        return None if advert.info.channel_format() == _TEXT else recognise(advert)

    def _readable(self, chunk: Chunk) -> np.ndarray:
        return np.asarray(super()._readable(chunk) & np.isfinite(chunk.values).all(axis=1))


LINK = LslWristband
