"""Group memberships on the driver, as matrices of users by groups."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from fairness.errors import ConfigError
from fairness.names import fold_text

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

CROSS = " × "


@dataclass(frozen=True)
class Members:
    """One attribute's groups, over a list of users. A user without a group has an empty row."""

    attribute: str
    names: list[str]
    weights: sparse.csr_array

    @property
    def sizes(self) -> np.ndarray:
        return np.asarray(self.weights.sum(axis=0))

    @property
    def labelled(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.weights.indptr))

    def among(self, users: np.ndarray) -> "Members":
        return Members(self.attribute, self.names, self.weights[users])

    def column(self, group: int) -> np.ndarray:
        return self.weights[:, [group]].toarray().ravel()


class Groups:
    """Every attribute's memberships, from rows of (user, attribute, group, weight)."""

    def __init__(
        self, table: pd.DataFrame, frame: "DataFrame | None" = None, inferred: Collection[str] = ()
    ) -> None:
        self.frame = frame
        """The same rows in Spark, or None if there are no groups."""
        self.inferred = inferred
        """The attributes that nobody declared."""
        self._nobody = table[:0]
        self._rows = {str(name): rows for name, rows in table.groupby("attribute", sort=True)}

    @property
    def attributes(self) -> list[str]:
        return list(self._rows)

    def spelling(self, name: str) -> str | None:
        return next((known for known in self._rows if fold_text(known) == fold_text(name)), None)

    def known(self, name: str, setting: str) -> str:
        """The attribute that a setting names, in any case."""
        if attribute := self.spelling(name):
            return attribute
        known = ", ".join(map(repr, self._rows)) or "none; add [inputs.groups] or [labels]"
        raise ConfigError(
            f"{setting}: no user has the attribute {name!r}. The attributes are {known}."
        )

    def source(self, attribute: str | None) -> str | None:
        if attribute is None:
            return None
        return "inferred" if set(self.inferred) & set(attribute.split(CROSS)) else "declared"

    def rows(self, attribute: str) -> pd.DataFrame:
        return self._rows.get(
            attribute if attribute in self._rows else self.spelling(attribute) or "", self._nobody
        )

    def names(self, attribute: str) -> list[str]:
        return sorted(self._rows[attribute]["group"].unique())

    def members(self, attribute: str, users: pd.Index) -> Members:
        rows, names = self._rows[attribute], self.names(attribute)
        user = users.get_indexer(rows["user"])
        group = pd.Index(names).get_indexer(rows["group"])
        known = user >= 0
        weights = sparse.csr_array(
            (rows["weight"].to_numpy()[known], (user[known], group[known])),
            shape=(len(users), len(names)),
        )
        return Members(attribute, names, weights)


def head_count(users: float) -> int:
    """Soft members count by their weights. Rounds down, but not for the error of a float sum."""
    return int(users + 1e-6)


def too_small(users: float, minimum: int, where: str = "") -> str | None:
    """Why a group of this size is not judged, or None if it is."""
    return None if head_count(users) >= minimum else f"fewer than {minimum} users{where}"


def too_small_to_compare(members: Members, minimum: int) -> list[str | None]:
    """For each group against all other labelled users: both sides must be large enough."""
    sizes = members.sizes
    return [
        too_small(size, minimum) or too_small(sizes.sum() - size, minimum, " in the other groups")
        for size in sizes
    ]
