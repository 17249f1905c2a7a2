"""The wristband drivers: one module each, named as in `protocol.wristbands` with `_` for `-`."""

from importlib import import_module

from acquisition.devices.link import Link
from protocol.roles import LSL_STREAM


def load_driver(name: str) -> type[Link]:
    """The class that the module of one of the `DRIVERS` names `LINK`. Its libraries load now."""
    module = "..lsl.other_streams" if name == LSL_STREAM else f".{name.replace('-', '_')}"
    link: type[Link] = import_module(module, __name__).LINK
    return link
