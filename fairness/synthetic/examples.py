"""The small synthetic inputs that the guides work on. Each has a config in `templates`."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from fairness.errors import ConfigError
from fairness.seeds import generator
from fairness.synthetic.files import write_inputs
from fairness.synthetic.models import make_release
from fairness.synthetic.people import make_people
from fairness.synthetic.venues import make_venues
from fairness.synthetic.visits import make_visits

Tables = dict[str, pd.DataFrame]


def _release() -> Tables:
    rng = generator(0, "example", "release")
    people, venues = make_people(3_000, rng), make_venues(600, rng)
    return make_release(people, venues, make_visits(people, venues, rng)[0], rng)


EXAMPLES: dict[str, Callable[[], Tables]] = {"release": _release}


def write_example(name: str, folder: Path) -> Path:
    """Returns the config's path."""
    if name not in EXAMPLES:
        raise ConfigError(f"There is no example {name!r}. Choose among {', '.join(EXAMPLES)}.")
    if folder.exists() and (not folder.is_dir() or next(folder.glob("*"), None)):
        raise ConfigError(f"{folder} exists already. Remove it, or name another with --output.")
    return write_inputs(folder, EXAMPLES[name](), name)
