"""Finding the files in a folder or a zip archive that someone hands over."""

import tempfile
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from protocol.errors import LabError
from protocol.progress import Progress, silent

MAX_FILES = 100_000
MAX_UNPACKED_BYTES = 200 * 10**9
MAX_EXPANSION = 200
"""How many times its own size a large archive may unpack to. Recordings reach about ten."""
MAX_NESTING = 3
_SMALL_BYTES = 100 * 10**6
_UNPACK_IT = "Unpack it yourself and choose the folder."


def _is_zip(path: Path) -> bool:
    """Whether this is a file named as a zip archive."""
    return path.suffix.lower() == ".zip" and path.is_file()


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _files_in(path: Path) -> list[Path]:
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


def unpacked_files(
    source: Path,
    scratch: Path,
    progress: Progress = silent,
    failures: list[LabError] | None = None,
    most_bytes: int = MAX_UNPACKED_BYTES,
) -> list[Path]:
    """All files in or at `source`; a zip archive gives its own, unpacked into `scratch`.

    An archive that fails is added to `failures`, if that is given.
    """
    if not source.exists():
        raise LabError(f"{source} does not exist.", "Check the path.")
    found: list[Path] = []
    for file in _files_in(source.resolve()):
        if _is_zip(file):
            room = max(_SMALL_BYTES, MAX_EXPANSION * file.stat().st_size)
            try:
                found += _Unpacker(scratch, min(room, most_bytes), progress).files(file)
            except LabError as error:
                if failures is None:
                    raise
                failures.append(error)
        else:
            found.append(file)
    return found


@dataclass
class _Unpacker:
    """Unpacks one archive and those inside it, which all share one allowance."""

    scratch: Path
    bytes_left: int
    progress: Progress
    files_left: int = MAX_FILES

    def files(self, archive: Path, depth: int = 1) -> list[Path]:
        if depth > MAX_NESTING:
            raise LabError(f"{archive.name} lies inside {MAX_NESTING} zip archives.", _UNPACK_IT)
        target = Path(tempfile.mkdtemp(dir=self.scratch), archive.stem)
        target.mkdir()
        try:
            self._extract(archive, target)
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise LabError(
                f"{archive.name} is not a whole zip archive: {error}.", "Copy or download it again."
            ) from None
        except RuntimeError as error:  # a password, or a compression method that Python lacks
            raise LabError(f"{archive.name} cannot be unpacked: {error}.", _UNPACK_IT) from None
        return [
            file
            for member in _files_in(target)
            for file in (self.files(member, depth + 1) if _is_zip(member) else [member])
        ]

    def _extract(self, archive: Path, target: Path) -> None:
        with zipfile.ZipFile(archive) as opened:
            members = opened.infolist()
            size = sum(member.file_size for member in members)
            self.bytes_left -= size
            self.files_left -= len(members)
            if min(self.bytes_left, self.files_left) < 0:
                raise LabError(
                    f"{archive.name} would unpack to {len(members):,} files of "
                    f"{size / 1e6:,.0f} MB, more than an archive of recordings does.",
                    _UNPACK_IT,
                )
            for done, member in enumerate(members):
                self.progress(done / len(members), f"Unpacking {archive.name}")
                member.filename = member.filename.replace("\\", "/")  # as Windows may write them
                if not any(map(_is_litter, PurePosixPath(member.filename).parts)):
                    opened.extract(member, target)
