"""Fairness audits of location recommenders and location-targeted ads.

The names in `__all__` are the public API. Every submodule is internal and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fairness.api import audit
    from fairness.arrays import earth_movers_distance, fair_policy
    from fairness.errors import PlacefairError
    from fairness.run import Run, open_history, open_run

__all__ = [
    "PlacefairError",
    "Run",
    "audit",
    "earth_movers_distance",
    "fair_policy",
    "open_history",
    "open_run",
]

# Imported on first use, so that opening a run does not wait for Spark and the solvers to load.
_HOMES = {
    "PlacefairError": "errors",
    "Run": "run",
    "audit": "api",
    "earth_movers_distance": "arrays",
    "fair_policy": "arrays",
    "open_history": "run",
    "open_run": "run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fairness' has no attribute {name!r}")
    return getattr(import_module(f"fairness.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
