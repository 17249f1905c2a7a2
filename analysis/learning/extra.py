"""Whether the optional `train` extra is installed."""

from importlib.util import find_spec

from protocol.errors import LabError

INSTALL_COMMAND = "uv sync --extra train"
HOW_TO_INSTALL = (
    f"In Toadstool Lab's folder, run {INSTALL_COMMAND} "
    '(without uv: pip install ".[train]"), then start it again.'
)


def can_train() -> bool:
    """Whether PyTorch and its companions are there. This loads none of them."""
    return all(map(find_spec, ("torch", "timm", "safetensors")))


def require_extra() -> None:
    """Raise `LabError` if they are not."""
    if not can_train():
        raise LabError("Training needs PyTorch, which is not installed.", HOW_TO_INSTALL)
