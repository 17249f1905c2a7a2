"""The wristband drivers: one module each, named as in `protocol.wristbands` with `_` for `-`."""

from importlib import import_module

from acquisition.devices.link import Link
from protocol.errors import LabError
from protocol.wristbands import WRISTBANDS


def load_driver(name: str) -> type[Link]:
    """The class that a driver's module names `LINK`. Its libraries load now."""
    if name not in WRISTBANDS:
        raise LabError(f"There is no wristband driver “{name}”.", "Pick a wristband in Devices.")
    link: type[Link] = import_module(f"{__name__}.{name.replace('-', '_')}").LINK
    return link
