"""The first weights of networks."""

import itertools
from collections.abc import Sequence

import numpy as np


def random_layer(rng: np.random.Generator, inputs: int, outputs: int, gain: float) -> np.ndarray:
    """Draw a layer's matrix, bias included, with a deviation of `gain` / sqrt(`inputs`)."""
    return rng.normal(0, gain / np.sqrt(inputs), (inputs + 1, outputs)).astype(np.float32)


def random_network(rng: np.random.Generator, sizes: Sequence[int]) -> list[np.ndarray]:
    """Draw two ReLU layers and a last layer whose output starts near zero."""
    pairs = zip(itertools.pairwise(sizes), (1.0, np.sqrt(2), 0.05), strict=True)
    return [random_layer(rng, inputs, outputs, gain) for (inputs, outputs), gain in pairs]
