"""Who may open a study. On Windows, a new folder inherits its parent's permissions."""

import os
import stat
from pathlib import Path


def make_private_folder(path: Path) -> None:
    """Make a folder for this account alone or, inside a shared one, with the same permissions."""
    if path.exists() and (any(path.iterdir()) or _is_shared(path)):
        return
    path.mkdir(parents=True, exist_ok=True)
    if os.name == "posix":
        path.chmod(stat.S_IMODE(path.parent.stat().st_mode) if _is_shared(path.parent) else 0o700)


def share_new_files(study: Path) -> None:
    """If a study is shared, let its group change the files that this process makes."""
    if _is_shared(study):
        os.umask(os.umask(0o077) & ~0o070)


def _is_shared(folder: Path) -> bool:
    """Whether a group may write here on purpose: not /tmp, nor a plain folder made by umask 002."""
    if os.name != "posix":
        return False
    status = folder.stat()
    mode = stat.S_IMODE(status.st_mode)
    by_umask = mode == 0o775 and status.st_gid == os.getgid()
    return bool(mode & stat.S_IWGRP) and not (mode & stat.S_ISVTX or by_umask)
