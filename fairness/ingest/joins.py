"""Whether the inputs are about the same users, venues and part of the world."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from fairness.config.model import Config
from fairness.errors import InputError
from fairness.ingest.sources import subject
from fairness.ingest.tally import kept_part
from fairness.inputs.settings import Input

_HISTORY = ("checkins", "photos", "traces")
_ABOUT_USERS = {
    "groups": (_HISTORY, ("recommendations",), ("deliveries",)),
    "profiles": (_HISTORY, ("recommendations",), ("deliveries",)),
    "interests": (_HISTORY,),
    "reference": ((*_HISTORY, "profiles"),),
    "recommendations": (_HISTORY,),
    "deliveries": (_HISTORY,),
}
_MAY_HAVE_OTHER_USERS = ("recommendations", "deliveries")
_NEXT_TO_NONE, _FEW = 0.05, 0.8
_ID_ADVICE = "Ids are text: 007 is not 7. Check `columns`, and leading zeros."

Tallies = Mapping[str, pd.DataFrame]


@dataclass(frozen=True)
class Match:
    name: str
    other: str
    users: int
    other_users: int
    shared: int

    @property
    def rate(self) -> float:
        """Of the smaller side, since either may rightly cover only some of the other's users."""
        return self.shared / min(self.users, self.other_users)

    def __str__(self) -> str:
        return (
            f"{self.shared:,} users are in both {self.name} ({self.users:,} users) "
            f"and {self.other} ({self.other_users:,})"
        )


def user_matches(tallies: Tallies) -> Iterator[Match]:
    users = {
        frozenset(seen_in.split()): count
        for counted in tallies.values()
        for seen_in, count in kept_part(counted)[["seen_in", "users"]].itertuples(index=False)
        if count
    }

    def in_each(*sides: tuple[str, ...]) -> int:
        return sum(n for seen, n in users.items() if all(seen & set(side) for side in sides))

    for name, sides in _ABOUT_USERS.items():
        for side in sides:
            if in_each((name,)) and in_each(side):
                other = " or ".join(each for each in side if each in tallies)
                yield Match(name, other, in_each((name,)), in_each(side), in_each((name,), side))


def judge_users(
    tallies: Tallies, sources: Mapping[str, Input], partial: Collection[str] = ()
) -> Iterator[str]:
    """`partial` names the inputs of which only a sample was counted."""
    for match in user_matches(tallies):
        if match.name in partial:
            continue
        is_broken = match.shared == 0 if partial else match.rate < _NEXT_TO_NONE
        if is_broken and match.name not in _MAY_HAVE_OTHER_USERS:
            raise InputError(f"{subject(match.name, sources[match.name])}: {match}. {_ID_ADVICE}")
        if match.rate < _FEW:
            yield f"Only {match}. {_ID_ADVICE}"
        elif match.shared < _NEXT_TO_NONE * match.other_users:
            yield f"Only {match}, so results may not hold for the rest."


def judge_places(tallies: Tallies, sources: Mapping[str, Input], config: Config) -> Iterator[str]:
    by_venue = config.recommenders is not None and config.recommenders.locations.kind == "venue"
    middles: dict[str, tuple[float, float]] = {}
    for name, counted in tallies.items():
        rows, stray, points, lat, lon = kept_part(counted)[
            ["rows", "stray", "points", "lat", "lon"]
        ].sum()
        if stray:
            problem = f"{stray:,.0f} of {rows:,.0f} rows have a venue that is not in `venues`"
            if by_venue and stray > (1 - _NEXT_TO_NONE) * rows:
                raise InputError(f"{subject(name, sources[name])}: {problem}. {_ID_ADVICE}")
            yield f"{name}: {problem}; they are kept, at their own coordinates."
        if not points:
            continue
        middle = (lat / points, lon / points)
        for other, theirs in middles.items():
            if math.dist(middle, theirs) > max(1, 10 * math.dist(middle[::-1], theirs)):
                raise InputError(
                    f"{subject(name, sources[name])}: its points lie around {middle[0]:.1f}, "
                    f"{middle[1]:.1f} and those of {other} around {theirs[0]:.1f}, "
                    f"{theirs[1]:.1f}. Latitude and longitude are swapped in one of them: map "
                    "them the other way round under `columns`."
                )
        middles[name] = middle
