"""Linear layers in 8-bit integers, which are twice as fast on a CPU with VNNI.

Each token and each output has a scale of its own, so that no row depends on its batch.
"""

from contextvars import ContextVar
from functools import cached_property

import torch

IN_EIGHT_BITS = ContextVar("in_eight_bits", default=False)  # by thread, since networks are shared
_LEAST_WIDTH = 256  # Smaller layers would gain nothing.


def _quantised(matrix: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Return integers and a scale for each row, whose product is nearly the matrix."""
    scales = matrix.abs().amax(1, keepdim=True).clamp_min_(1e-12) / 127
    return (matrix * (1 / scales)).round_().to(torch.int8), scales


class _Linear(torch.nn.Module):
    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.weight = layer.weight
        self.bias = layer.bias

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
    """Try the 8-bit product, which is private to PyTorch, so that any release may change it."""
    try:
        ones = torch.ones(1, 256, dtype=torch.int8)
        works = torch._int_mm(ones, ones.t()).item() == 256
        return works and bool(torch.cpu.get_capabilities().get("avx512_vnni"))
    except (AttributeError, RuntimeError, TypeError):
        return False


def allow_eight_bits(network: torch.nn.Module) -> bool:
    """Make the large linear layers heed IN_EIGHT_BITS, and tell whether there were any."""
    if not _is_available():
        return False

    large = [
        (parent, name, layer)
        for parent in network.modules()
        for name, layer in parent.named_children()
        if type(layer) is torch.nn.Linear and min(layer.weight.shape) >= _LEAST_WIDTH
    ]
    for parent, name, layer in large:
        setattr(parent, name, _Linear(layer))
    return bool(large)
