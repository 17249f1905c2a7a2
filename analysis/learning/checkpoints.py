"""Training state in one safetensors file, which runs no code when it is loaded."""

import json
import zlib
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors import SafetensorError, safe_open

from acquisition.storage.files import whole_file
from protocol.errors import LabError

if TYPE_CHECKING:
    import torch

_CHECKSUM = "checksum"


def save_checkpoint(path: Path, state: dict[str, Any]) -> None:
    """Write nested dicts, lists, tuples, tensors, arrays and JSON values, whole or not at all.

    That covers the `state_dict` of a network or an optimiser, and a NumPy generator's state.
    """
    import torch
    from safetensors.torch import save_file

    tensors: dict[str, torch.Tensor] = {}
    sums: list[int] = []

    def pack(value: Any, name: str) -> Any:
        match value:
            case torch.Tensor():
                tensors[name] = value.detach().to(
                    "cpu", copy=True, memory_format=torch.contiguous_format
                )
                sums.append(_crc_of(tensors[name]))
                return {"tensor": name, "order": value.dim_order()}
            case np.ndarray():
                array = np.require(value, requirements=["C", "W"])
                tensors[name] = torch.from_numpy(array)
                sums.append(zlib.crc32(array))
                return {"array": name}
            case np.generic():
                return value.item()
            case dict():
                return {"dict": [[k, pack(v, f"{name}/{k}")] for k, v in value.items()]}
            case list() | tuple():
                items = [pack(item, f"{name}/{k}") for k, item in enumerate(value)]
                return {"tuple" if isinstance(value, tuple) else "list": items}
        return value

    layout = json.dumps(pack(state, ""))
    # A second entry of metadata would be written in random order, and equal files would differ.
    tensors[_CHECKSUM] = torch.tensor(_checksum(layout, sums))
    with whole_file(path) as temporary:
        temporary.touch()
        mode = temporary.stat().st_mode
        save_file(tensors, temporary, {"layout": layout})
        temporary.chmod(mode)  # safetensors makes it private, even in a study that a group shares


def load_checkpoint(path: Path) -> dict[str, Any]:
    """The reverse of `save_checkpoint`, with tensors on the CPU. Only they load PyTorch."""
    sums: list[int] = []

    def unpack(value: Any) -> Any:
        match value:
            case {"tensor": name}:
                import torch

                # Fused optimisers need their state laid out as the weights are, channels last say.
                stored = tensors().get_tensor(name)
                sums.append(_crc_of(stored))
                order = value.get("order", list(range(stored.ndim)))
                return torch.empty_permuted(stored.shape, order, dtype=stored.dtype).copy_(stored)
            case {"array": name}:
                array = file.get_tensor(name).copy()
                sums.append(zlib.crc32(array))
                return array
            case {"dict": items}:
                return {key: unpack(item) for key, item in items}
            case {"tuple": items}:
                return tuple(map(unpack, items))
            case {"list": items}:
                return list(map(unpack, items))
        return value

    try:
        with safe_open(path, "np") as file, ExitStack() as files:
            tensors = cache(lambda: files.enter_context(safe_open(path, "pt")))
            layout, names = file.metadata()["layout"], file.keys()
            state = dict(unpack(json.loads(layout)))
            # Files from before 2.0.0 have none.
            if _CHECKSUM in names and file.get_tensor(_CHECKSUM) != _checksum(layout, sums):
                raise ValueError("its checksum differs")
            return state
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise LabError(
            f"{path} is damaged, or is not from Toadstool Lab ({error}).",
            "Restore it, or train again.",
        ) from error


def _crc_of(tensor: "torch.Tensor") -> int:
    import torch

    return zlib.crc32(tensor.reshape(-1).view(torch.uint8).numpy())


def _checksum(layout: str, sums: list[int]) -> int:
    return zlib.crc32(f"{layout}{sums}".encode())
