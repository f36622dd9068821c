"""The small synthetic inputs that the guides work on. Each has a config in `templates`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from fairness.runtime.errors import ConfigError
from fairness.runtime.seeds import generator
from fairness.synthetic.city import make_city
from fairness.synthetic.clock import LAST_DAY
from fairness.synthetic.districts import make_census, make_districts
from fairness.synthetic.files import write_inputs
from fairness.synthetic.models import make_release
from fairness.synthetic.offers import make_offers
from fairness.synthetic.people import make_people
from fairness.synthetic.served import make_recommendations
from fairness.synthetic.venues import make_venues
from fairness.synthetic.visits import make_visits

Tables = dict[str, pd.DataFrame]


def _of_the_city(*names: str) -> Tables:
    city = make_city(users=1_500)
    return {name: city[name] for name in names}


def _recommender() -> Tables:
    tables = _of_the_city("recommendations", "groups", "venues", "areas")
    return tables | {
        "recommendations": tables["recommendations"].query("recommender == 'sponsored'")
    }


def _release() -> Tables:
    rng = generator(0, "example", "release")
    people, venues = make_people(3_000, rng), make_venues(600, rng)
    return make_release(people, venues, make_visits(people, venues, rng)[0], rng)


def _offer() -> Tables:
    rng, areas = generator(0, "example", "offer"), make_districts()
    return {"areas": areas, "offers": make_offers(make_census(areas, rng), rng)}


def _nights() -> Tables:
    """Four days of one recommender, which starts to steer on the third."""
    rng = generator(0, "example", "nights")
    people, venues = make_people(1_200, rng), make_venues(600, rng)
    tables = {
        "groups": people[["user", "nationality"]],
        "venues": venues[["venue", "name", "lat", "lon"]],
    }
    for ago, model in zip(
        (3, 2, 1, 0), ("nearby", "nearby", "sponsored", "sponsored"), strict=True
    ):
        log = make_recommendations(people, venues, rng)
        log = log[(log["recommender"] == model) & (log["rank"] <= 3)]
        day = str(LAST_DAY - ago)
        tables[f"log/{day}"] = log[["user", "venue", "rank"]].assign(
            recommender="homepage", time=day
        )
    return tables


EXAMPLES: dict[str, Callable[[], Tables]] = {
    "recommender": _recommender,
    "release": _release,
    "campaign": partial(
        _of_the_city, "areas", "census", "campaigns", "homes", "groups", "deliveries"
    ),
    "offer": _offer,
    "policy": partial(_of_the_city, "photos", "groups"),
    "nights": _nights,
}


def write_example(name: str, folder: Path) -> Path:
    """Returns the config's path."""
    if name not in EXAMPLES:
        raise ConfigError(f"There is no example {name!r}. Choose among {', '.join(EXAMPLES)}.")
    if folder.exists() and (not folder.is_dir() or next(folder.glob("*"), None)):
        raise ConfigError(f"{folder} exists already. Remove it, or name another with --output.")
    return write_inputs(folder, EXAMPLES[name](), name)
