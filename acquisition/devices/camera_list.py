"""The cameras on this computer, and which of them is the one that was picked."""

import struct
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
from cv2_enumerate_cameras import enumerate_cameras

from protocol.errors import LabError

BACKEND = {"win32": cv2.CAP_MSMF, "darwin": cv2.CAP_AVFOUNDATION}.get(sys.platform, cv2.CAP_V4L2)
_VIDIOC_ENUM_FMT = 0xC0405602
_FORMAT = struct.Struct("=4xI36x4s16x")  # v4l2_fmtdesc: the buffer type and the pixel format
_COLOURLESS = (b"GREY", b"Y8I ", b"Y10 ", b"Y12 ", b"Y16 ", b"Z16 ")


@dataclass(frozen=True)
class CameraInfo:
    """A camera that is plugged in."""

    name: str
    index: int
    """What OpenCV opens. It passes to another camera when this one is unplugged."""
    socket: str
    """Where it is plugged in, which alone tells identical cameras apart."""
    infrared: bool = False

    @property
    def exact_address(self) -> str:
        """An address that no other camera answers to."""
        return f"{self.name} (socket {zlib.crc32(self.socket.encode()):08x})"


def list_cameras() -> dict[str, CameraInfo]:
    """The cameras by address, which is the name unless two share one. Infrared ones come last."""
    cameras = sorted(_plugged_in(), key=lambda camera: (camera.infrared, camera.index))
    names = [camera.name for camera in cameras]
    return {
        camera.name if names.count(camera.name) == 1 else camera.exact_address: camera
        for camera in cameras
    }


def find_camera(address: str) -> CameraInfo | None:
    """The camera at an address, or the first for none. Raises `LabError` rather than guess."""
    found = [
        camera
        for camera in list_cameras().values()
        if address in ("", camera.name, camera.exact_address)
    ]
    if not found:
        return None
    first, *others = found
    if any((other.name, other.infrared) == (first.name, first.infrared) for other in others):
        raise LabError(
            f"Several cameras are called “{first.name}”.",
            "Pick the one that faces the participant in Devices.",
        )
    return first


def _plugged_in() -> Iterator[CameraInfo]:
    for found in enumerate_cameras(BACKEND):
        socket, infrared = found.path or str(found.index), False
        if sys.platform == "linux" and found.path:  # where the path is only the index again
            import fcntl

            node = Path("/sys/class/video4linux", Path(found.path).name).resolve()
            # One device may have several nodes, such as a colour and an infrared one.
            with suppress(OSError):
                socket = f"{node.parent} {(node / 'index').read_text(encoding='ascii')}"
                with Path(found.path).open("rb", buffering=0) as device:
                    offered = fcntl.ioctl(device, _VIDIOC_ENUM_FMT, _FORMAT.pack(1, b""))
                infrared = _FORMAT.unpack(offered)[1] in _COLOURLESS
        yield CameraInfo(found.name, found.index, socket, infrared)
