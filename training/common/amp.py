"""Automatic mixed precision for training."""

import torch


def mixed_precision(device: torch.device) -> torch.autocast:
    """Return an autocast context that uses bfloat16 where the device supports it natively.

    Emulated bfloat16 is many times slower than FP32.
    """
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
