"""Group memberships on the driver, as matrices of users by groups."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from fairness.features.groups.label_errors import LabelErrors, crossed
from fairness.runtime.errors import ConfigError
from fairness.runtime.head_count import head_count
from fairness.runtime.names import fold_text, name_key
from fairness.runtime.user_keys import by_key, keys_of

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

CROSS = " × "

_LEFTOVER = re.compile(
    r"((all|any|some|non.?hispanic|nh)[\W_])?(others?|otr[oa]s?|autres?|andere|sonstige)([\W_].*)?"
    r"|(the )?rest|remaining"
    r"|misc(ellaneous)?|unknown|un(specified|disclosed|determined|labell?ed|classified)|missing"
    r"|not[\W_](stated|known|given|specified|reported)|prefer not to .*|declined.*|n/a"
)
_MOVED = 0.1
_FEWEST_IN_REFERENCE = 10  # Of each group. With fewer, its error rates are unknown.
_LABELS_ARE_RIGHT = (
    "every inferred label of {} is right; labels.reference would allow for "
    f"their errors, with {_FEWEST_IN_REFERENCE} or more users of each group"
)


@dataclass(frozen=True)
class Members:
    """One attribute's groups, over a list of users. A user without a group has an empty row."""

    attribute: str
    names: list[str]
    weights: sparse.csr_array
    errors: LabelErrors | None = None
    """None where the labels are certain, or nothing is known of their errors."""
    assumption: str | None = None
    """What a pass rests on."""
    units: np.ndarray | None = None
    """By user, where the labels belong to areas: chance moves those of one number together."""
    areas: np.ndarray | None = None
    """By user, in that same case: the number of their area."""
    heads: np.ndarray | None = None
    """How many people each row stands for, if not one. Without `units`, each is a unit."""

    @cached_property
    def people(self) -> np.ndarray:
        return np.ones(self.weights.shape[0]) if self.heads is None else self.heads

    @property
    def alike(self) -> np.ndarray | None:
        """By row: how many separate units it stands for. None where no row stands for several."""
        return self.heads if self.units is None else None

    def squared(self, by_unit: np.ndarray) -> np.ndarray:
        """What each row adds to a sum of squares over units."""
        return by_unit**2 if self.alike is None else (by_unit.T**2 / self.alike).T

    @property
    def sizes(self) -> np.ndarray:
        return self.people @ self.weights

    @property
    def labelled(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.weights.indptr))

    @property
    def undoable_errors(self) -> LabelErrors | None:
        """None also where the labels cannot tell some groups apart."""
        return self.errors if self.errors and self.errors.can_be_undone else None

    def among(self, users: np.ndarray) -> "Members":
        by_user = {name: getattr(self, name) for name in ("weights", "units", "areas", "heads")}
        return replace(self, **{n: each[users] for n, each in by_user.items() if each is not None})

    def moving_with(self, numbers: np.ndarray) -> "Members":
        """Rows of one number move together, as far as their labels are the same."""
        labels, kinds = pd.factorize(_fingerprints(self.weights), sort=True)
        return replace(self, units=pd.factorize(numbers, sort=True)[0] * len(kinds) + labels)

    def of_areas(self, areas: np.ndarray) -> "Members":
        """With labels that belong to these. A user whose area is −1 moves alone."""
        areas = np.where(areas < 0, -1 - np.arange(len(areas)), areas)
        return replace(self.moving_with(areas), areas=areas)

    def belongs_to(self, areas: np.ndarray, most_moved: float = _MOVED) -> bool:
        """Whether a user's area all but tells their label. A few will have moved."""
        named = [at for at, name in enumerate(self.names) if not is_leftover(name)]
        labels = _fingerprints(self.weights[:, named] if len(named) > 1 else self.weights)
        users = pd.DataFrame({"area": areas, "label": labels, "people": self.people})
        users = users[(labels > 0) & (areas >= 0)]
        users = users[users.groupby("area")["people"].transform("sum") > 1.5]
        if users["label"].nunique() < 2:
            return False
        # Goodman and Kruskal's lambda: the wrong guesses with the area known, and without.
        counts = users.groupby(["area", "label"])["people"].sum()
        with_it = counts.sum() - counts.groupby("area").max().sum()
        return bool(with_it <= most_moved * (counts.sum() - counts.groupby("label").sum().max()))

    def pooled(self, by_user: Any) -> Any:
        """A row for each unit of chance, with the sums of its users' rows."""
        return by_user if self.units is None else self._into_units @ by_user

    @cached_property
    def _into_units(self) -> sparse.csr_array:
        return sparse.eye_array(len(self.one_of_each), format="csc")[:, self.unit_of].tocsr()

    @cached_property
    def unit_of(self) -> np.ndarray:
        """By user: their row among the pooled ones."""
        if self.units is None:
            return np.arange(self.weights.shape[0])
        return np.unique(self.units, return_inverse=True)[1]

    @cached_property
    def one_of_each(self) -> np.ndarray:
        """By unit: one of its users."""
        return self.unit_of if self.units is None else np.unique(self.units, return_index=True)[1]

    @cached_property
    def unit_weights(self) -> sparse.csr_array:
        return self.weights if self.units is None else self.weights[self.one_of_each]

    def column(self, group: int) -> np.ndarray:
        return self.weights[:, [group]].toarray().ravel()


def everyone(users: int) -> Members:
    """One group that has no name, of an attribute that has none."""
    return Members("", [""], sparse.csr_array(np.ones((users, 1))))


@dataclass(frozen=True)
class Roster:
    """Memberships that are laid out already. It answers for its `users` as `Groups` does."""

    users: pd.Index
    each: Sequence[Members]

    @property
    def attributes(self) -> list[str]:
        return [members.attribute for members in self.each]

    def members(self, attribute: str, users: pd.Index) -> Members:
        at = self.users.get_indexer(users)
        members = self.each[self.attributes.index(attribute)].among(at)
        weights = sparse.csr_array(members.weights * (at >= 0)[:, None])
        weights.eliminate_zeros()
        return replace(members, weights=weights)


class Groups:
    """Every attribute's memberships, from rows of (user, attribute, group, weight).

    Users can be given by id or by key, and are returned by key.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        frame: "DataFrame | None" = None,
        inferred: Collection[str] = (),
        reference: "Groups | None" = None,
        are_mixtures: bool = False,
        certain: Collection[str] = (),
        labelled: Collection[int] = (),
        home_areas: pd.Series | None = None,
    ) -> None:
        """An inferred row may have a `chance` that it is right. `are_mixtures` says that a user
        with declared weights is partly in each group, and not in one that we do not know.
        The `certain` attributes are inferred, but their labels cannot be wrong.
        """
        self.frame = frame
        """The same rows in Spark, or None if there are no groups."""
        self.inferred = inferred
        """The attributes that nobody declared."""
        self.reference = reference
        """True groups for some users, which show how often inferred ones are wrong."""
        self._are_mixtures, self._certain, self._labelled = are_mixtures, certain, labelled
        table = table.assign(user=keys_of(table["user"]))
        self._nobody, self._sizes = table[:0], cache(self._summed)
        self.home_areas = pd.Series() if home_areas is None else by_key(home_areas.dropna())
        self._is_of_areas = cache(self._belongs_to_areas)
        self._last: dict[str, tuple[pd.Index, Members]] = {}
        self._rows = {str(name): rows for name, rows in table.groupby("attribute", sort=True)}

    @property
    def attributes(self) -> list[str]:
        return list(self._rows)

    @cached_property
    def labelled(self) -> pd.Index:
        """The users who have a group of their own, and not just that of the unlabelled."""
        return keys_of(self._labelled).unique().sort_values()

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
        return list(self._sizes(attribute).index)

    def _summed(self, attribute: str) -> pd.Series:
        return self._rows[attribute].groupby("group", sort=True)["weight"].sum()

    def sizes(self, attribute: str, among: pd.Index | None = None) -> pd.Series:
        if among is None:
            return self._sizes(attribute)
        sizes = pd.Series(self.members(attribute, among).sizes, self.names(attribute))
        return sizes[sizes > 0]

    def members(self, attribute: str, users: pd.Index) -> Members:
        """The last answer is kept, since many systems are audited over the same users."""
        if attribute not in self._last or not self._last[attribute][0].equals(users):
            self._last[attribute] = users, self._members(attribute, keys_of(users))
        return self._last[attribute][1]

    def _members(self, attribute: str, users: pd.Index) -> Members:
        members = self._with_errors(attribute, users)
        if not any(map(self._is_of_areas, {attribute, *attribute.split(CROSS)})):
            return members
        return members.of_areas(pd.factorize(self.home_areas.reindex(users), sort=True)[0])

    def _belongs_to_areas(self, attribute: str) -> bool:
        rows, areas = self.rows(attribute), self.home_areas
        if areas.empty or rows.empty:
            return False
        names = self.names(attribute)
        members = Members(attribute, names, _matrix(rows, areas.index, names))
        return members.belongs_to(pd.factorize(areas)[0])

    def _with_errors(self, attribute: str, users: pd.Index) -> Members:
        names = self.names(attribute)
        weights = _matrix(self._rows[attribute], users, names)
        parts = [attribute] if attribute in self.inferred else attribute.split(CROSS)
        inferred = [part for part in parts if part in self.inferred]
        if not inferred:
            return Members(attribute, names, weights, self._errors(attribute, users))
        errors = {part: self._errors(part, users) for part in parts}
        unknown = [part for part in inferred if errors[part] is None and part not in self._certain]
        assumption = _LABELS_ARE_RIGHT.format(" and ".join(unknown)) if unknown else None
        if len(parts) == 1 or not any(errors.values()):
            return Members(attribute, names, weights, errors[parts[0]], assumption)
        each = []
        for at, (part, found) in enumerate(errors.items()):
            own = pd.Index(self.names(part))
            positions = own.get_indexer([name.split(CROSS)[at] for name in names])
            each.append((found or LabelErrors(np.eye(len(own))), positions))
        return Members(attribute, names, weights, crossed(each), assumption)

    def _errors(self, attribute: str, users: pd.Index) -> LabelErrors | None:
        rows, names, is_inferred = (
            self._rows[attribute],
            self.names(attribute),
            attribute in self.inferred,
        )
        if is_inferred and self.reference:
            known = self.reference.rows(attribute)
            known = known.assign(group=known["group"].map(name_key))
            both = pd.Index(sorted(set(known["user"]) & set(rows["user"])))
            truth = _matrix(known, both, [name_key(name) for name in names])
            if truth.sum(axis=0).min() >= _FEWEST_IN_REFERENCE:
                return LabelErrors.between(_matrix(rows, both, names), truth, is_sample=True)
        if "chance" not in rows and (rows["weight"] == 1).all():
            return None
        labels = _matrix(rows, users, names)
        if (labels.data < 1).any() and (is_inferred or not self._are_mixtures):
            return LabelErrors.between(labels, labels)
        if len(names) == 2 and "chance" in rows and rows["chance"].notna().all():
            right = _matrix(rows.assign(weight=rows["chance"]), users, names)
            return LabelErrors.between(labels, right + (labels - right)[:, ::-1])
        return None


def _matrix(rows: pd.DataFrame, users: pd.Index, names: list[str]) -> sparse.csr_array:
    user, group = users.get_indexer(rows["user"]), pd.Index(names).get_indexer(rows["group"])
    known = (user >= 0) & (group >= 0)
    weights = rows["weight"].to_numpy(float)[known]
    return sparse.csr_array((weights, (user[known], group[known])), shape=(len(users), len(names)))


def _fingerprints(weights: sparse.csr_array) -> np.ndarray:
    """Equal for users with the same memberships, and 0 for those without any."""
    return (weights @ np.random.default_rng(0).uniform(1, 2, weights.shape[1])).round(9)


def is_leftover(group: str) -> bool:
    """Whether it is only what the other groups leave, as `Other` is."""
    return any(_LEFTOVER.fullmatch(name_key(part)) for part in group.split(CROSS))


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
