"""Where and in what precision networks run."""

import logging
import shutil
from functools import cache
from pathlib import Path

import torch

from acquisition.storage.files import write_text
from analysis.learning.run_files import DEVICE

_INSTALL = "To use it, install a PyTorch build for that card: pytorch.org/get-started/locally."


def best_device() -> torch.device:
    """A GPU (NVIDIA, AMD, Intel or Apple) if one can compute, else the CPU."""
    return _try_devices()[0]


def note_device(folder: Path) -> None:
    """Keep in a run's folder what it trains on and why that is no GPU."""
    write_text(folder / DEVICE, _try_devices()[1])


@cache
def _try_devices() -> tuple[torch.device, str]:
    gpu, why = torch.accelerator.current_accelerator(check_available=True), ""
    if gpu:
        try:
            _try_kernels(gpu)
        except RuntimeError as error:
            logging.getLogger(__name__).exception("The GPU cannot compute")
            cause = str(error).partition("\n")[0].rstrip(".")
            why = f" The GPU failed a trial ({cause}). {_INSTALL}"
        else:
            name = torch.cuda.get_device_name(gpu) if gpu.type == "cuda" else gpu.type
            return gpu, f"Device: GPU ({name})."
    elif shutil.which("nvidia-smi"):
        why = f" This PyTorch has no support for the NVIDIA card. {_INSTALL}"
        if torch.version.cuda:
            why = f" CUDA {torch.version.cuda} finds no card. If there is one, update its driver."
    return torch.device("cpu"), f"Device: CPU.{why}"


def _try_kernels(device: torch.device) -> None:
    """A card that is older than the build counts as available, and fails at its first kernel."""
    picture = torch.ones(1, 1, 4, 4, device=device)
    rows = torch.nn.functional.conv2d(picture, picture[..., :2, :2])[0, 0]
    (rows @ rows).sum().item()


def quickest_type(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware computes in it natively, else float32."""
    if device.type == "cpu":
        features = torch.cpu.get_capabilities()
        native = bool(features.get("avx512_bf16") or features.get("amx_bf16"))
    else:
        native = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float32


def mixed_precision(device: torch.device) -> torch.autocast:
    """A block that computes in `quickest_type`."""
    native = quickest_type(device) == torch.bfloat16
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
