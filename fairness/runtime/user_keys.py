"""The number that stands for a user on the driver, where millions of ids would be slow and large.

It is the id's 64-bit hash. Among ten million users, two share one in about 400,000 runs.
"""

from collections.abc import Collection
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from xxhash import xxh64_intdigest

from fairness.runtime.engine import functions as F
from fairness.runtime.engine.annotations import Column

_SPARKS_SEED = 42


def user_key() -> Column:
    """In place of the column `user`."""
    return F.when(F.col("user").isNotNull(), F.xxhash64("user")).alias("user")


def key_ranges(count: int) -> list[Column]:
    """Conditions that part the users into so many even lots, in the order of their keys."""
    edges, key = [2**64 * n // max(count, 1) - 2**63 for n in range(count + 1)], F.xxhash64("user")
    return [key.between(low, high - 1) for low, high in pairwise(edges)]


def keys_of(users: Collection[str] | Collection[int]) -> pd.Index:
    """What `user_key` gives, on the driver. Keys stay as they are."""
    index = pd.Index(users)
    if pd.api.types.is_numeric_dtype(index):
        return index.astype(np.int64, copy=False)
    hashes = (xxh64_intdigest(user.encode(), _SPARKS_SEED) for user in index)
    return pd.Index(np.fromiter(hashes, np.uint64, len(users)).view(np.int64))


def are_among(keys: pd.Index, others: pd.Index) -> np.ndarray:
    """Keys are mostly sorted, and a search then beats the table that `isin` builds each time."""
    if others.empty or not others.is_monotonic_increasing:
        return keys.isin(others)
    return others.to_numpy().take(others.searchsorted(keys), mode="clip") == keys.to_numpy()


def by_key(by_user: pd.Series | pd.DataFrame) -> Any:
    return by_user.set_axis(keys_of(by_user.index))
