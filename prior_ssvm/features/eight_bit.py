"""Linear layers in 8-bit integers, which are twice as fast on a CPU with VNNI.

Each token and each output has a scale of its own, so that no row depends on its batch.
"""

from contextvars import ContextVar
from functools import cached_property

import torch

IN_EIGHT_BITS = ContextVar("in_eight_bits", default=False)  # by thread, since networks are shared


def _quantised(matrix: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """matrix ≈ integers × scales, by row."""
    scales = matrix.abs().amax(1, keepdim=True).clamp_min_(1e-12) / 127
    return (matrix * (1 / scales)).round_().to(torch.int8), scales


class _Linear(torch.nn.Module):
    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias

    @cached_property
    def _columns(self) -> list[torch.Tensor]:
        return [part.t() for part in _quantised(self.weight)]

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        if not IN_EIGHT_BITS.get():
            return torch.nn.functional.linear(rows, self.weight, self.bias)
        integers, scales = _quantised(rows.reshape(-1, rows.shape[-1]))
        weights, weight_scales = self._columns
        product = torch._int_mm(integers, weights).float().mul_(scales).mul_(weight_scales)
        if self.bias is not None:
            product += self.bias
        return product.view(*rows.shape[:-1], -1)


def _is_available() -> bool:
    """The product is private to PyTorch, so any release may drop or change it."""
    try:
        ones = torch.ones(1, 256, dtype=torch.int8)
        works = torch._int_mm(ones, ones.t()).item() == 256
        return works and bool(torch.cpu.get_capabilities().get("avx512_vnni"))
    except (AttributeError, RuntimeError, TypeError):
        return False


def allow_eight_bits(network: torch.nn.Module) -> bool:
    """Whether any layer now heeds IN_EIGHT_BITS. Small layers would gain nothing."""
    large = [
        (parent, name, layer)
        for parent in (network.modules() if _is_available() else ())
        for name, layer in parent.named_children()
        if type(layer) is torch.nn.Linear and min(layer.weight.shape) >= 256
    ]
    for parent, name, layer in large:
        setattr(parent, name, _Linear(layer))
    return bool(large)
