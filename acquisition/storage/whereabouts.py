"""Where a study lies, and whether it came there by a move or as a copy.

A copy holds the same IDs as its original, so only its place tells them apart.
"""

import json
import platform
from contextlib import suppress
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict

REGISTRY_FILE = "registry.json"
SPARE_REGISTRY = ".registry-spare.json"
KEEPER_FILE = "kept-for.json"
"""Marks a second copy, and names the study that it is kept for."""


class Whereabouts(BaseModel):
    """A study's folder, as one computer saw it."""

    model_config = ConfigDict(frozen=True)

    computer: str
    path: str
    disk: int
    inode: int
    """The folder's number on its disk, which a renaming keeps and a copy lacks; 0 if unknown."""

    @classmethod
    def of(cls, folder: Path) -> Self:
        """Those of a folder now."""
        status, name = folder.stat(), platform.node()
        return cls(computer=name, path=str(folder), disk=status.st_dev, inode=status.st_ino)

    def __str__(self) -> str:
        return self.path if self.computer == platform.node() else f"{self.path} on {self.computer}"

    def same_folder(self, other: Self) -> bool:
        """Whether both are surely one folder, although it or its computer may have a new name."""
        alike = self.path == other.path or self.computer == other.computer
        return alike and bool(self.inode) and (self.disk, self.inode) == (other.disk, other.inode)

    def leads_to(self, here: Self, study_id: str) -> bool:
        """Whether the study that lay here is the one now at `here`, and not its original.

        A move between disks is a copy and a deletion. It counts as a move only if the earlier disk
        is connected, and no twin of the study lies beside either place. On one disk, a move keeps
        the folder's number.
        """
        if self.computer != here.computer:
            return self.same_folder(here)
        old, new = Path(self.path), Path(here.path)
        if self.same_folder(here):
            return old == new or not self._waits_at(old, study_id) or old.samefile(new)
        twins = self.twins(new, study_id)
        if old == new:
            return not any(self.same_folder(self.of(twin)) for twin in twins)
        if self.inode and self.disk == here.disk:
            return False
        return not twins and old.parent.is_dir() and old.parent.stat().st_dev == self.disk

    def twins(self, new: Path, study_id: str) -> list[Path]:
        """Other folders, beside the one that lay here or beside `new`, that may be that study."""
        return [
            folder
            for parent in {Path(self.path).parent, new.parent}
            for folder in _subfolders(parent)
            if self._waits_at(folder, study_id) and not (new.exists() and folder.samefile(new))
        ]

    def _waits_at(self, folder: Path, study_id: str) -> bool:
        """Whether `folder` holds that study, and may be the one that lay here."""
        with suppress(OSError):
            if (folder / KEEPER_FILE).exists() or not (folder / "study.toml").exists():
                return False
            if self.same_folder(self.of(folder)):
                return True
        for name in (SPARE_REGISTRY, REGISTRY_FILE):
            with suppress(OSError, ValueError, AttributeError):
                stored = json.loads((folder / name).read_bytes())
                been = stored.get("whereabouts", [])
                return stored.get("study_id") == study_id and (
                    not been or self.model_dump() in been
                )
        return False


def _subfolders(parent: Path) -> list[Path]:
    try:
        return [path for path in parent.iterdir() if path.is_dir()]
    except OSError:
        return []
