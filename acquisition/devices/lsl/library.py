"""The only way to pylsl, so that liblsl is always configured before its first use."""

import re
import threading
from types import ModuleType

from protocol.errors import LabError
from protocol.study import DeviceSettings

_lock = threading.Lock()
_configured: str | None = None


def configuration(settings: DeviceSettings) -> str:
    """liblsl's configuration file for a study.

    liblsl answers any mistake in it by searching the whole network, so peers are checked here.
    """
    for peer in settings.lsl_peers:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,252}", peer):
            raise LabError(
                f"“{peer}” in devices.lsl_peers is not a computer's name or IPv4 address.",
                "Correct it in study.toml.",
            )
    lines = [
        "[ports]",
        "IPv6 = disable",
        "PortRange = 128",  # every outlet on a computer takes one; the default 32 runs out
        "[multicast]",
        f"ResolveScope = {settings.lsl_scope}",
        "MachineAddresses = {127.0.0.1}",
    ]
    if settings.lsl_scope == "machine":
        lines += [
            "ListenAddress = 127.0.0.1",
            "Interfaces = {127.0.0.1}",
            # Other programs' outlets past the 16th get random ports. Only a broadcast to the port
            # that they all share reaches them, and this one never leaves the loopback interface.
            "AddressesOverride = {127.0.0.1, 127.255.255.255}",
        ]
    lines += [
        "[lab]",
        f"KnownPeers = {{{', '.join(('127.0.0.1', *settings.lsl_peers))}}}",
        "[tuning]",
        "MulticastMinRTT = 0.05",  # known peers are asked only after this wait
        "[log]",
        "level = -3",  # a lost stream shows in its device's health instead
    ]
    return "\n".join(lines) + "\n"


def load(settings: DeviceSettings) -> ModuleType:
    """pylsl, looking no further than the study allows."""
    global _configured
    wanted = configuration(settings)
    with _lock:
        try:
            import pylsl

            if _configured is None:
                pylsl.set_config_content(wanted)
                _configured = wanted
        except RuntimeError as error:
            raise LabError(
                "The LSL library, liblsl 1.17.7 or later, is missing or cannot be loaded.",
                "Install it from github.com/sccn/liblsl, set PYLSL_LIB to its file and restart. "
                "Bluetooth and the E4 streaming server work without it.",
            ) from error
    if wanted != _configured:
        raise LabError(
            "LSL is already running with another study's lsl_scope or lsl_peers.",
            "Restart Toadstool Lab to use this study's.",
        )
    module: ModuleType = pylsl
    return module
