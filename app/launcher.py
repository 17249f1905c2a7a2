"""An entry with the toadstool's icon in the system's list of applications, for this account."""

import ctypes
import os
import plistlib
import re
import shlex
import sys
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from uuid import UUID

import platformdirs

from acquisition.machine import home
from acquisition.storage.files import remove_file, remove_folder, write_text
from protocol.errors import LabError

NAME, ID = "Toadstool Lab", "toadstool-lab"
_ARGUMENTS = ["-P", "-m", "app"]  # -P keeps the working directory from shadowing `app`
_SHELL_LINK, _I_SHELL_LINK_W, _I_PERSIST_FILE = (
    UUID(f"{start}-0000-0000-c000-000000000046").bytes_le
    for start in ("00021401", "000214f9", "0000010b")
)


def install(system: str = sys.platform) -> Path:
    """Make the launcher start this installation, and return its path."""
    launcher, icon = _places(system)
    for file in (launcher, icon):
        file.parent.mkdir(parents=True, exist_ok=True)
    _draw_icon(icon)
    {"win32": _shortcut, "darwin": _bundle}.get(system, _desktop_entry)(launcher, icon)
    return launcher


def remove(system: str = sys.platform) -> Path | None:
    """Remove the launcher and its icon; return its path, or None if there was none."""
    launcher, icon = _places(system)
    remove_file(icon)
    if not launcher.exists():
        return None
    remove_folder(launcher)
    return launcher


def _places(system: str) -> tuple[Path, Path]:
    if system == "darwin":
        bundle = Path.home() / "Applications" / f"{NAME}.app"
        return bundle, bundle / "Contents" / "Resources" / "icon.icns"
    if system == "win32":
        programs = Path(os.environ["APPDATA"], "Microsoft", "Windows", "Start Menu", "Programs")
        return programs / f"{NAME}.lnk", home() / "icon.ico"
    return platformdirs.user_data_path() / "applications" / f"{ID}.desktop", home() / "icon.png"


def _draw_icon(path: Path) -> None:
    from PySide6.QtGui import QImage

    if not QImage(str(files("resources") / "icon.svg")).save(str(path)):
        raise LabError(f"The icon cannot be written to {path}.", "Check that folder's permissions.")


def _desktop_entry(launcher: Path, icon: Path) -> None:
    # The specification escapes twice: once within quotes, and once as any other value.
    program = re.sub(r'(["`$\\])', r"\\\1", sys.executable).replace("\\", "\\\\").replace("%", "%%")
    entry = {
        "Type": "Application",
        "Name": NAME,
        "Comment": "Record wristband, face and play on one clock",
        "Exec": " ".join([f'"{program}"', *_ARGUMENTS]),
        "Icon": icon,
        "Categories": "Science;",
        "StartupWMClass": NAME,
    }
    write_text(launcher, "[Desktop Entry]\n" + "".join(f"{k}={v}\n" for k, v in entry.items()))


def _bundle(launcher: Path, icon: Path) -> None:
    script = launcher / "Contents" / "MacOS" / ID
    script.parent.mkdir(exist_ok=True)
    write_text(script, f"#!/bin/sh\nexec {shlex.join([sys.executable, *_ARGUMENTS])}\n")
    script.chmod(0o755)
    about = {
        "CFBundleName": NAME,
        "CFBundleIdentifier": f"local.{ID}",
        "CFBundlePackageType": "APPL",
        "CFBundleExecutable": script.name,
        "CFBundleIconFile": icon.name,
        "CFBundleShortVersionString": version(ID),
        "NSCameraUsageDescription": "It films the faces of participants who consent.",
        "NSBluetoothAlwaysUsageDescription": "It receives data from the wristband.",
        "NSLocalNetworkUsageDescription": "It looks for LSL streams, if the study asks for that.",
    }
    (launcher / "Contents" / "Info.plist").write_bytes(plistlib.dumps(about))


def _shortcut(launcher: Path, icon: Path) -> None:
    """Ask the shell itself: WScript.Shell loses the letters that the system's code page lacks."""
    if sys.platform != "win32":
        raise OSError("Only Windows can make its shortcuts.")

    def call(interface: ctypes.c_void_p, slot: int, name: str, *arguments: object) -> None:
        kinds = (ctypes.c_int if isinstance(a, int) else ctypes.c_void_p for a in arguments)
        ctypes.WINFUNCTYPE(ctypes.HRESULT, *kinds)(slot, name)(interface, *arguments)

    link, file, in_process = ctypes.c_void_p(), ctypes.c_void_p(), 1
    ctypes.windll.ole32.CoInitialize(None)  # which only fails if the thread has done so already
    create = ctypes.oledll.ole32.CoCreateInstance
    create(_SHELL_LINK, None, in_process, _I_SHELL_LINK_W, ctypes.byref(link))
    call(link, 20, "SetPath", str(Path(sys.executable).with_name("pythonw.exe")))  # no console
    call(link, 11, "SetArguments", " ".join(_ARGUMENTS))
    call(link, 17, "SetIconLocation", str(icon), 0)
    call(link, 9, "SetWorkingDirectory", str(Path.home()))
    call(link, 0, "QueryInterface", _I_PERSIST_FILE, ctypes.byref(file))
    call(file, 6, "Save", str(launcher), True)
    for interface in (file, link):
        call(interface, 2, "Release")
