"""The shareable part of a run, in memory. Nothing in it names a user."""

from dataclasses import dataclass

import pandas as pd

from fairness.store.manifest import Manifest


@dataclass(frozen=True)
class Results:
    manifest: Manifest
    measurements: pd.DataFrame
    details: dict[str, pd.DataFrame]
    """Every table of `tables.DETAILS`, by name. One that does not apply is empty."""
