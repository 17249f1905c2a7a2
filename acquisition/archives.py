"""Finding the files in a folder or a zip archive that someone hands over."""

import zipfile
import zlib
from pathlib import Path, PurePosixPath

from protocol.errors import LabError
from protocol.progress import Progress, silent

MAX_FILES = 100_000
MAX_UNPACKED_BYTES = 200 * 10**9
MAX_EXPANSION = 200
"""How many times its own size a large archive may unpack to. Recordings reach about ten."""
_SMALL_BYTES = 100 * 10**6
_UNPACK_IT = "Unpack it yourself and choose the folder."


def is_zip(path: Path) -> bool:
    """Whether this is a file named as a zip archive."""
    return path.suffix.lower() == ".zip" and path.is_file()


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def files_in(path: Path) -> list[Path]:
    """The files at any depth, or `path` itself; hidden ones and `__MACOSX` are left out."""
    if not path.is_dir():
        return [path]
    found: list[Path] = []
    seen = 0
    for folder, folders, names in path.walk():
        folders[:] = [name for name in folders if not _is_litter(name)]
        found += [folder / n for n in names if not _is_litter(n) and (folder / n).is_file()]
        seen += len(folders) + len(names)
        if seen > MAX_FILES:
            raise LabError(
                f"{path} holds more than {MAX_FILES:,} files.", "Choose the recording's own folder."
            )
    return sorted(found)


def unpack(archive: Path, target: Path, progress: Progress = silent) -> Path:
    """Unpack a zip archive into the folder `target`, and return that."""
    try:
        with zipfile.ZipFile(archive) as opened:
            members = opened.infolist()
            size = sum(member.file_size for member in members)
            allowed = max(_SMALL_BYTES, MAX_EXPANSION * archive.stat().st_size)
            if len(members) > MAX_FILES or size > min(allowed, MAX_UNPACKED_BYTES):
                raise LabError(
                    f"{archive.name} would unpack to {len(members):,} files of "
                    f"{size / 1e6:,.0f} MB, more than recordings do.",
                    _UNPACK_IT,
                )
            target.mkdir(parents=True, exist_ok=True)
            for done, member in enumerate(members):
                progress(done / len(members), f"Unpacking {archive.name}")
                member.filename = member.filename.replace("\\", "/")  # as Windows may write them
                if not any(map(_is_litter, PurePosixPath(member.filename).parts)):
                    opened.extract(member, target)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise LabError(
            f"{archive.name} is not a whole zip archive: {error}.", "Copy or download it again."
        ) from None
    except RuntimeError as error:  # a password, or a compression method that Python lacks
        raise LabError(f"{archive.name} cannot be unpacked here: {error}.", _UNPACK_IT) from None
    return target
