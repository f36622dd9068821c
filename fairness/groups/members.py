"""Group memberships on the driver, as matrices of users by groups."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from fairness.tables import Row

CROSS = " × "
TOO_SMALL = "too_small"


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

    def key(self, group: int) -> Row:
        return {"attribute": self.attribute, "group": self.names[group]}


class Groups:
    """Every attribute's memberships, from rows of (user, attribute, group, weight)."""

    def __init__(self, memberships: pd.DataFrame) -> None:
        weighed = memberships[memberships["weight"] > 0]
        self._rows = {str(name): rows for name, rows in weighed.groupby("attribute", sort=True)}

    @property
    def attributes(self) -> list[str]:
        return list(self._rows)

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


def too_small(users: float, minimum: int, where: str = "") -> Row | None:
    """What stands in place of a small group's value, or None if the group can be judged."""
    if head_count(users) >= minimum:
        return None
    return {"value": None, "verdict": TOO_SMALL, "reason": f"fewer than {minimum} users{where}"}


def too_small_to_compare(members: Members, minimum: int) -> list[Row | None]:
    """For each group against all other labelled users: both sides must be large enough."""
    sizes = members.sizes
    return [
        too_small(size, minimum) or too_small(sizes.sum() - size, minimum, " in the other groups")
        for size in sizes
    ]
