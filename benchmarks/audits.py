"""Whole nights of a million users, beside DuckDB computing their bare values."""

from collections.abc import Iterator
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

import fairness
from benchmarks.harness import Clock, Row, Side, at_most, command, measure, require_agreement
from fairness.runtime.seeds import generator

VENUES, CAMPAIGNS, DAYS = 2_000, 5, 10
_HEAD = 'date = 2026-01-10\ninputs.groups.path = "groups.parquet"\n'
_RECOMMENDER = 'inputs.recommendations.path = "log"\nrecommenders.locations.kind = "venue"'
_DELIVERIES = 'inputs.deliveries.path = "log"'
_OFFERS = """
inputs.offers = { path = "offers.parquet", attributes = ["income", "gender"] }
offers = { adjust_for = ["km"], outcomes.price.worse = "higher" }
limits = { price_gap = 0.5, price_gap_adjusted = 0.5 }
"""
_PARITY = """
with cells as (
    select a0, venue, count(*) as n
    from '{0}/log/*.parquet' join '{0}/groups.parquet' using (user) group by all
), own as (select a0, venue, n / sum(n) over (partition by a0) as q from cells),
everyone as (select venue, sum(n) / sum(sum(n)) over () as t from cells group by venue)
select sum(t * ln(t / (0.999 * coalesce(q, 0) + 0.001 * t)))
from (select distinct a0 from cells) cross join everyone left join own using (a0, venue)
group by a0 order by a0
"""
_REACH = """
select count(distinct user) / any_value(size)
from '{0}/log/*.parquet'
join (select *, count(*) over (partition by a0) as size from '{0}/groups.parquet')
using (user) group by campaign, a0 order by campaign, a0
"""
_AUDITS = {
    "A recommender": (_RECOMMENDER, "parity_kl", _PARITY),
    "Served ads": (_DELIVERIES, "reached_rate", _REACH),
}


def write_log(folder: Path, users: int, rows: int, attributes: int = 1) -> None:
    """Each row has a venue and a campaign, so it serves either audit."""
    rng, ids = generator(0, "audits"), pa.array(np.char.add("u", np.arange(users).astype(str)))
    (folder / "log").mkdir(parents=True)
    groups = {f"a{n}": rng.choice(list("abc"), users, p=[0.6, 0.3, 0.1]) for n in range(attributes)}
    pq.write_table(pa.table({"user": ids, **groups}), folder / "groups.parquet")
    popularity, size = np.arange(1, VENUES + 1) ** -0.8, rows // DAYS
    for day in np.datetime64("2026-01-01T00:00:00", "ms") + np.arange(DAYS) * 86_400_000:
        log = {
            "user": ids.take(rng.integers(users, size=size)),
            "time": day + rng.integers(86_400_000, size=size),
            "venue": rng.choice(VENUES, size, p=popularity / popularity.sum()),
            "campaign": pa.array(list("vwxyz")).take(rng.integers(CAMPAIGNS, size=size)),
        }
        pq.write_table(pa.table(log), folder / "log" / f"{day.astype('M8[D]')}.parquet")


def with_duckdb(clock: Clock, query: str) -> list[float]:
    duckdb.sql("set enable_progress_bar = false")
    with clock.running():
        return [value for (value,) in duckdb.sql(query).fetchall()]


def _night(folder: Path, audit: str, engine: str = "embedded") -> tuple[Side, pd.Series]:
    config, metric, _ = _AUDITS[audit]
    (folder / "audit.toml").write_text(_HEAD + config)
    output = folder / f"{metric}-{engine}"
    side = command("audit", folder / "audit.toml", "--output", output, "--engine", engine)
    rows = fairness.open_run(output).measurements.query(f"metric == '{metric}'")
    return side, rows.sort_values(["campaign", "group"])["value"]


def _beside_duckdb(folder: Path, size: str, engine: str, times: float) -> Iterator[Row]:
    for audit, (_, _, query) in _AUDITS.items():
        ours, values = _night(folder, audit, engine)
        theirs = measure(with_duckdb, query.format(folder))
        require_agreement(np.allclose(values, theirs.answer, atol=1e-6), "the values")
        work, beside = f"{audit}, {size}, {engine}", "DuckDB's bare values"
        yield at_most(work, beside, ours, theirs, times, ", same values")


def million(scratch: Path) -> Iterator[Row]:
    write_log(scratch, 10**6, 10**7)
    yield from _beside_duckdb(scratch, "1M users and 10M rows", "embedded", 30)


def million_on_the_jvm(scratch: Path) -> Iterator[Row]:
    write_log(scratch, 10**6, 10**7)
    yield from _beside_duckdb(scratch, "1M users and 10M rows", "jvm", 100)


def ten_million(scratch: Path) -> Iterator[Row]:
    write_log(scratch, 10**7, 3 * 10**7)
    yield from _beside_duckdb(scratch, "10M users and 30M rows", "embedded", 30)


def offers(scratch: Path) -> Iterator[Row]:
    """Ten million rows without users, in 500 areas, beside as many served ads."""
    write_log(scratch, 10**6, 10**7)
    rng, size = generator(0, "offers"), 10**7
    area = rng.integers(500, size=size)
    rows = {"area": area, "income": area % 4, "gender": rng.integers(2, size=size)}
    numbers = {name: rng.gamma(4, 2, size).round(2) for name in ("price", "km")}
    pq.write_table(pa.table(rows | numbers), scratch / "offers.parquet")
    (scratch / "offers.toml").write_text(_OFFERS)
    ours = command("audit", scratch / "offers.toml", "--output", scratch / "offers")
    yield at_most(
        "Offers, 10M rows", "as many served ads", ours, _night(scratch, "Served ads")[0], 1
    )


def search(scratch: Path) -> Iterator[Row]:
    write_log(scratch, 200_000, 2 * 10**6, 10)
    sides = []
    for is_on in ("true", "false"):
        limits = f"\nlimits.reached_impact_ratio = 0.99\nevidence.search = {is_on}"
        (scratch / "audit.toml").write_text(_HEAD + _DELIVERIES + limits)
        sides.append(command("audit", scratch / "audit.toml", "--output", scratch / is_on))
    work = "Served ads, 200,000 users and 10 attributes"
    yield at_most(work, "the same without the search", *sides, times=1.25)


def attributes(scratch: Path) -> Iterator[Row]:
    sides = []
    for count in (30, 3):
        write_log(scratch / str(count), 2_000, 20_000, count)
        sides.append(_night(scratch / str(count), "A recommender")[0])
    yield at_most("A recommender, 20,000 rows and 30 attributes", "3 attributes", *sides, times=5)


ROWS = {
    "million": million,
    "million-jvm": million_on_the_jvm,
    "ten-million": ten_million,
    "attributes": attributes,
    "offers": offers,
    "search": search,
}
