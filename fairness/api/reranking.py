"""Re-ranks one request from a run's stored prices, without Spark."""

import random
import re
import zlib
from collections.abc import Hashable, Mapping, Sequence
from itertools import repeat
from math import isfinite, prod
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike
from scipy import sparse

from fairness.features.groups.members import CROSS
from fairness.recommenders.rerank.price_tables import (
    FORMAT_VERSION,
    METADATA,
    PRICE_PLACES,
    PRICES,
    AboutPrices,
)
from fairness.recommenders.rerank.tie_breaks import STARTS, TIE_BREAK_MERIT, tie_break_at
from fairness.run import Run, open_run, private_file
from fairness.runtime.errors import ConfigError, InputError
from fairness.runtime.names import HEX_ID, as_read, fold_text, name_key
from fairness.runtime.redact import redact
from fairness.runtime.storage import Folder, open_output

Venue = TypeVar("Venue", bound=Hashable)
Labels = Mapping[str, str | Mapping[str, float] | None]
"""By attribute: a user's group, or their weight in each of several."""

_MOST_CANDIDATES = 100_000
_MOST_REMEMBERED = 256
_EVERYONE = "", ""


class Reranker:
    """Get one from `open_reranker`. It can be pickled, and called from several threads."""

    def __init__(
        self, prices: pd.DataFrame, places: pd.DataFrame, about: AboutPrices, strength: float
    ) -> None:
        self.strength = strength
        self._about = about
        venue, venues = pd.factorize(places["venue"])
        place, names = pd.factorize(places["place"])
        # A model's ids are often numbers, and a run stores them as text.
        self._columns: dict[Hashable, int] = {name: at for at, name in enumerate(venues)}
        self._columns |= {int(n): at for at, n in enumerate(venues) if _is_a_plain_number(n)}
        hexadecimal = [(n, at) for at, n in enumerate(venues) if re.match(HEX_ID, n)]
        self._columns |= {case: at for n, at in hexadecimal for case in (n.lower(), n.upper())}
        shape = len(venues) + 1, len(names)  # The last venue is any that has no price.
        self._shares = sparse.csr_array((places["share"], (venue, place)), shape=shape)
        prices = prices.assign(place=names.get_indexer(prices["place"])).query("place >= 0")
        self._prices = {
            (of, who if of else as_read(who)): (rows["place"].to_numpy(), rows["price"].to_numpy())
            for (of, who), rows in prices.groupby(["attribute", "who"])
        }
        self._has_users = any(who and not attribute for attribute, who in self._prices)
        self._luck = (
            TIE_BREAK_MERIT * strength * tie_break_at(np.arange(1, STARTS + _MOST_CANDIDATES))
        )
        self._remembered: dict[Hashable, np.ndarray] = {}

    def rerank(
        self,
        venues: Sequence[Venue] | np.ndarray,
        scores: ArrayLike | None = None,
        *,
        groups: Labels | None = None,
        user: str | int | None = None,
        request: str | int | None = None,
    ) -> list[Venue]:
        """The venues to show, best first. Without `scores`, the order of `venues` stands for them.

        `groups` is like `{"age": "young"}`. With `user` or `request` a call always gives the same
        list, and with neither, near ties are broken at random.
        """
        names = venues.tolist() if hasattr(venues, "tolist") else venues
        count = len(names)
        worth = 1 / np.arange(1, count + 1) if scores is None else np.asarray(scores, float)
        if worth.shape != (count,) or count > _MOST_CANDIDATES:
            raise ValueError(f"Give one score for each of at most {_MOST_CANDIDATES:,} venues.")
        if not count:
            return []
        span = worth.item(worth.argmax()) - worth.item(worth.argmin())
        if not isfinite(span):
            raise ValueError("Scores must be finite numbers.")
        columns = np.fromiter(map(self._columns.get, names, repeat(-1)), np.intp, count)
        user, request = (as_read(id_) if isinstance(id_, str) else id_ for id_ in (user, request))
        start = self._start(user, request)
        value = self._prices_for(groups, user).take(columns)
        value += self._luck[start : start + count]
        value += worth / (span or 1)
        return [names[at] for at in (-value).argsort(kind="stable")[: self._about.length].tolist()]

    def _start(self, user: str | int | None, request: str | int | None) -> int:
        if user is None and request is None:
            return random.randrange(STARTS)
        key = f"{self._about.key_prefix}{user}:{'' if request is None else request}"
        return zlib.crc32(key.encode()) % STARTS

    def _prices_for(self, groups: Labels | None, user: str | int | None) -> np.ndarray:
        """By venue."""
        key = str(user) if self._has_users else repr(groups)
        if (known := self._remembered.get(key)) is not None:
            return known
        by_place = np.zeros(self._shares.shape[1])
        for whose, weight in self._memberships(groups, user).items():
            places, prices = self._prices.get(whose, ([], 0))
            by_place[places] += weight * prices
        if len(self._remembered) >= _MOST_REMEMBERED:
            self._remembered = {}
        self._remembered[key] = by_venue = self._shares @ by_place
        return by_venue

    def _memberships(
        self, groups: Labels | None, user: str | int | None
    ) -> dict[tuple[str, str], float]:
        if self._has_users and user is None:
            raise ValueError("These prices are each user's own, so give `user`.")
        if not self._about.groups:
            return {("", str(user)) if self._has_users else _EVERYONE: 1}
        given = {fold_text(name): _weights(own) for name, own in (groups or {}).items()}
        found = {}
        for attribute, names in self._about.groups.items():
            parts = [fold_text(part) for part in attribute.split(CROSS)]
            if not given.keys() >= set(parts):
                raise ValueError(
                    f"These prices are by {attribute}, so give the user's group under `groups`. "
                    f"If it is not known, give {{{attribute!r}: None}}."
                )
            if len(parts) == 1 and given[parts[0]].keys() - set(map(name_key, names)):
                raise ValueError(f"The groups of {attribute} are {', '.join(names[:20])}.")
            for name in names:
                own = zip(parts, name.split(CROSS, len(parts) - 1), strict=True)
                found[attribute, name] = prod(given[p].get(name_key(n), 0) for p, n in own)
        return {whose: weight for whose, weight in found.items() if weight}


def open_reranker(
    run: Run | str | Path, recommender: str | None = None, strength: float | None = None
) -> Reranker:
    """From a run, its output folder, or a folder with copies of its two tables of prices.

    `strength` is any on the run's curve, and by default the one that the run chose.
    """
    prices, places = _stored_tables(run)
    about = AboutPrices.model_validate_json(prices.schema.metadata[METADATA])
    if about.format_version > FORMAT_VERSION:
        raise InputError("These prices have a newer format. Upgrade placefair.")
    fitting = [n for n in about.recommenders if name_key(n) == name_key(recommender or n)]
    if len(fitting) != 1:
        raise ConfigError(f"Choose a `recommender` among {', '.join(about.recommenders)}.")
    strength = about.chosen.get(fitting[0], about.strength) if strength is None else strength
    if strength not in about.strengths:
        raise ConfigError(f"Choose a `strength` among {about.strengths}.")
    rows = prices.to_pandas()
    own = rows[(rows["recommender"] == fitting[0]) & (rows["strength"] == strength)]
    return Reranker(own, places.to_pandas(), about, strength)


def _stored_tables(run: Run | str | Path) -> list[pa.Table]:
    source: Run | Folder = run if isinstance(run, Run) else open_output(run)
    if isinstance(source, Folder) and PRICES not in source.folders(""):
        source = open_run(str(run))
    try:
        return [private_file(source, name) for name in (PRICES, PRICE_PLACES)]
    except (KeyError, OSError, pa.ArrowException):
        where = "This run" if isinstance(run, Run) else redact(str(run))
        raise InputError(
            f"{where} has no prices that can be read. A run with [recommenders.rerank] writes "
            "them under `private`, and retention removes them."
        ) from None


def _weights(own: str | Mapping[str, float] | None) -> dict[str, float]:
    if own is None or (not isinstance(own, Mapping) and pd.isna(own)):
        return {}
    weights = own if isinstance(own, Mapping) else {own: 1}
    total = sum(weights.values())
    return {name_key(str(name)): weight / total for name, weight in weights.items() if weight}


def _is_a_plain_number(name: str) -> bool:
    return name.isascii() and name.isdigit() and str(int(name)) == name
