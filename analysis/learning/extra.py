"""The optional extras: whether they are installed, and how to add them to this installation."""

import sys
from importlib.metadata import distribution
from importlib.util import find_spec
from typing import Literal

from protocol.errors import LabError

type Extra = Literal["train", "cluster"]

EXTRAS: dict[Extra, tuple[str, str, tuple[str, ...]]] = {
    "train": ("Training", "PyTorch", ("torch", "timm", "safetensors")),
    "cluster": ("Running on a cluster", "Dask", ("dask", "distributed", "dask_jobqueue")),
}
"""What each is for, what it is known as, and its modules."""


def can_train() -> bool:
    """Whether PyTorch and its companions are there. This loads none of them."""
    return not _lacks("train")


def require_extra(extra: Extra = "train") -> None:
    """Raise `LabError` if an extra is not installed."""
    purpose, library, _ = EXTRAS[extra]
    if _lacks(extra):
        cause = f"{purpose} needs {library}, which is not installed."
        raise LabError(cause, how_to_install(extra))


def how_to_install(extra: Extra = "train") -> str:
    """A remedy whose command suits a clone, a wheel or a git URL, installed by uv or by pip."""
    ours = distribution("toadstool-lab")
    by_uv = (ours.read_text("INSTALLER") or "").strip() == "uv"
    if by_uv and '"editable":true' in (ours.read_text("direct_url.json") or ""):
        return f"Close Toadstool Lab, and in its folder run: uv sync --extra {extra} --inexact"
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    install = f"uv pip install --python {python}" if by_uv else f"{python} -m pip install"
    marked = (requirement.partition(";") for requirement in ours.requires or ())
    wanted = (f'"{package.strip()}"' for package, _, marker in marked if extra in marker)
    return f"Close Toadstool Lab, and run: {install} {' '.join(wanted)}"


def _lacks(extra: Extra) -> bool:
    return not all(map(find_spec, EXTRAS[extra][2]))
