"""The steps of Sinkhorn's scaling, kept clear of overflow."""

import numpy as np


def safe_exp(exponents: np.ndarray) -> np.ndarray:
    return np.exp(np.clip(exponents, -200, 50))


def safe_ratio(wanted: np.ndarray, present: np.ndarray) -> np.ndarray:
    return np.clip(wanted / (present + 1e-200), 1e-60, 1e60)


def rescaled(scale: np.ndarray, exact: np.ndarray) -> np.ndarray:
    """A step past the exact scale, which converges several times sooner."""
    root = np.sqrt(np.clip(exact / scale, 0.5, 2))
    return exact * root * np.sqrt(root)  # The power 3/4, at a fraction of the cost of `**`.
