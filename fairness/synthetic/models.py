"""Offline lists from three versions of one model, and where people went next."""

import numpy as np
import pandas as pd

from fairness.synthetic.clock import LAST_DAY

_CANDIDATES, _POPULAR = 20, 400
_OUTCOME_DAYS = 45
_NEWCOMER_VISITS = 8


def make_release(
    people: pd.DataFrame, venues: pd.DataFrame, checkins: pd.DataFrame, rng: np.random.Generator
) -> dict[str, pd.DataFrame]:
    """`retrained` differs by noise alone. `distilled` forgets where newcomers live and go."""
    is_later = checkins["time"] > LAST_DAY - _OUTCOME_DAYS
    history, listed = checkins[~is_later], venues.nlargest(_POPULAR, "popularity")
    visits = pd.crosstab(history["user"], history["venue"])
    is_new = visits.sum(axis=1).reindex(people["user"], fill_value=0).to_numpy() < _NEWCOMER_VISITS
    own = visits.reindex(index=people["user"], columns=listed["venue"], fill_value=0).to_numpy()
    is_near = people["home"].to_numpy()[:, None] == listed["neighbourhood"].to_numpy()
    personal = np.log1p(own) + 2 * is_near
    general = np.log(listed["popularity"].to_numpy()) + rng.normal(0, 0.4, own.shape)
    models = {
        "current": general + personal,
        "retrained": general + personal + rng.normal(0, 0.05, own.shape),
        "distilled": general + personal * ~is_new[:, None],
    }
    tenure = np.where(is_new, "newcomer", "regular")
    size = np.where(venues["popularity"] > venues["popularity"].quantile(0.9), "large", "small")
    return {
        **{f"lists/{name}": _best(scores, people, listed) for name, scores in models.items()},
        "history": history,
        "outcomes": checkins.loc[is_later, ["user", "venue"]],
        "users": people[["user"]].assign(tenure=tenure),
        "venues": venues[["venue", "name", "lat", "lon"]].assign(size=size),
    }


def _best(scores: np.ndarray, people: pd.DataFrame, venues: pd.DataFrame) -> pd.DataFrame:
    order = np.argsort(-scores)[:, :_CANDIDATES]
    return pd.DataFrame(
        {
            "user": people["user"].to_numpy().repeat(_CANDIDATES),
            "venue": venues["venue"].to_numpy()[order].ravel(),
            "rank": np.tile(np.arange(1, _CANDIDATES + 1), len(people)),
            "score": np.take_along_axis(scores, order, axis=1).round(3).ravel(),
        }
    )
