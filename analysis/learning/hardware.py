"""Where and in what precision networks run."""

import torch


def best_device() -> torch.device:
    """A GPU (NVIDIA, AMD, Intel or Apple) if there is one, else the CPU."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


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
