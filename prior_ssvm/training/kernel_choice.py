"""Picks a kernel SVM's kernel and its parameters, from the options, the prior and the data."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..data.formats.strings import DEFAULT_KMER
from ..models.base import BaseModel
from ..models.kernel import KernelModel
from ..models.kernel_function import Kernel
from ..problems.task import two_digits
from ..system.errors import warn
from .config import Config
from .inputs import Priors


def inherited_kernel(config: Config, prior: BaseModel | None) -> Kernel | None:
    """Return the prior's newest kernel, unless the options name another kind."""
    if not (isinstance(prior, KernelModel) and prior.parts):
        return None
    kernel = prior.parts[-1].kernel
    return kernel if config.kernel in (None, kernel.kind) else None


def _default_kernel(config: Config, prior: BaseModel | None) -> Kernel:
    kind = config.kernel or ("spectrum" if config.kmer else "linear")
    return inherited_kernel(config, prior) or Kernel(kind)


def given_kernel(config: Config, prior: BaseModel | None) -> Kernel:
    """Return the kernel with the parameters that the options give."""
    kernel = _default_kernel(config, prior)
    parameters: dict[str, Any] = {
        "degree": config.degree,
        "gamma": config.gamma[0] if config.gamma else None,
        "scale": config.scale,
        "offset": config.offset,
    }
    given = {name: value for name, value in parameters.items() if value is not None}
    for name in sorted(given.keys() - kernel.parameters().keys()):
        warn(f"parameters that the {kernel.kind} kernel lacks are ignored", names=[name])
        del given[name]
    return replace(kernel, **given)


def scaled_to(data: Dataset, kernel: Kernel) -> Kernel:
    """Return the kernel with a gamma or a scale that suits the size of the data's vectors."""
    if kernel.kind == "rbf":
        return replace(kernel, gamma=_inverse(_spread(data)))
    if "scale" in kernel.parameters():
        return replace(kernel, scale=_inverse(data.mean_square_norm()))
    return kernel


def check_gamma(gamma: float, data: Dataset) -> None:
    """Warn of an RBF kernel that is too narrow to generalise."""
    spread = _spread(data)
    if gamma * spread > 20:
        cause = f"with -g {gamma:g}, no example is near any other"
        warn(f"{cause}; try -g {_inverse(spread):g}", data.path)


def _spread(data: Dataset) -> float:
    """Return the mean of ‖x − mean x‖²."""
    mean = np.bincount(data.ids, data.values) / len(data)
    return data.mean_square_norm() - float(np.square(mean).sum())


def _inverse(size: float) -> float:
    return two_digits(1 / size) if 1e-30 < size < 1e30 else 1.0


def kmer_for(config: Config, priors: Priors) -> int:
    """Return the k to read strings with. 0 leaves it to the prior, or expects no strings."""
    if config.kmer:
        return config.kmer
    has_prior = any(isinstance(prior, BaseModel) for prior in priors)
    return DEFAULT_KMER if config.kernel == "spectrum" and not has_prior else 0
