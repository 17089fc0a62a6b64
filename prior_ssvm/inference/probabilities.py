"""A probability for every class, from the calibrated confidence of the best one."""

import numpy as np

from ..data.dataset import Reals

_SUREST = 0.9995  # A confidence that was rounded to 1 would need an infinite β.


def class_probabilities(scores: Reals, confidences: Reals) -> Reals:
    """Return each row's softmax, at the temperature that gives its best class that confidence.

    So the classes keep their order. The best one's share rises with the inverse temperature β,
    which is found by bisecting log β.
    """
    confidences = np.minimum(confidences, _SUREST)
    gaps = scores - scores.max(axis=1, keepdims=True)
    gaps /= np.maximum(-gaps.min(axis=1, keepdims=True), 1e-300)

    low = np.full(len(gaps), -7.0)
    high = np.full(len(gaps), 25.0)
    for _ in range(24):
        middle = (low + high) / 2
        shares = np.exp(gaps * np.exp(middle)[:, None])
        is_too_sure = 1 / shares.sum(axis=1) > confidences
        low = np.where(is_too_sure, low, middle)
        high = np.where(is_too_sure, middle, high)
    return shares / shares.sum(axis=1, keepdims=True)
