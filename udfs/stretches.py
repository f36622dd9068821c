"""A sorted stream of fixes to stretches: runs of fixes that share a fate and, on foot, a cell.

Fixes arrive in blocks, one for each device and day, with a margin from the days on either side.
Only one fix a second is kept, so memory is bounded however much a device sends.
"""

from collections.abc import Iterable, Iterator
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from udfs import motion

DAY = 86_400
OFF_GRID = -1


class Step(IntEnum):
    """The steps of cleaning, in order. A stretch records the last one that it passed."""

    RAW = 0
    PLACED = 1
    DEDUPLICATED = 2
    WITHOUT_SPIKES = 3
    SPLIT_AT_GAPS = 4
    WITHOUT_STAYS = 5
    WITHOUT_RIDES = 6
    ON_THE_GRID = 7
    CUT_AT_JUMPS = 8
    AT_WALKING_PACE = 9
    LONG_ENOUGH = 10


STRETCH = pa.schema(
    {
        "user": pa.string(),
        "passed": pa.int64(),
        "fixes": pa.int64(),
        "first": pa.int64(),
        "last": pa.int64(),
        "speed": pa.float64(),
        "cell": pa.int64(),
        "lat": pa.float64(),
        "lon": pa.float64(),
    }
)


def find_stretches(
    batches: Iterable[pa.RecordBatch], rules: motion.Rules
) -> Iterator[pa.RecordBatch]:
    """From (user, day, second, lat, lon, cell), sorted by all but the last."""
    for blocks in _whole_blocks(batches):
        yield from _stretches(blocks, rules).to_batches()


def unbroken(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """No engine promises the order of its batches, so `position` must count on, or start at 1."""
    last = 0
    for batch in filter(len, batches):
        position = batch["position"].to_numpy()
        if ((np.diff(position, prepend=last) != 1) & (position != 1)).any():
            raise RuntimeError("The engine gave a device's fixes out of order.")
        last = position[-1]
        yield batch.drop_columns("position")


def _whole_blocks(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Tables that end where a block ends. `copies` counts the rows that shared a fix's second."""
    held: list[pa.Table] = []
    for batch in filter(len, batches):
        fresh = pa.table(batch).append_column("copies", pa.array(np.ones(len(batch), np.int64)))
        fixes = pa.concat_tables([*held, fresh])
        firsts = np.flatnonzero(_changes(fixes, "user", "day", "second"))
        copies = np.add.reduceat(fixes["copies"].to_numpy(), firsts)
        fixes = fixes.drop_columns("copies").take(firsts).append_column("copies", pa.array(copies))
        unfinished = np.flatnonzero(_changes(fixes, "user", "day"))[-1]
        if unfinished:
            yield fixes[:unfinished]
        held = [fixes[unfinished:]]
    yield from held


def _stretches(fixes: pa.Table, rules: motion.Rules) -> pa.Table:
    day, second, lat, lon, cell, copies = (
        fixes[name].to_numpy() for name in ("day", "second", "lat", "lon", "cell", "copies")
    )
    block = np.cumsum(_changes(fixes, "user", "day"))
    in_day = second // DAY == day  # The margin is there to be looked at; its own day reports it.
    tracks = motion.Tracks(block, second, motion.on_sphere(lat, lon), rules.gap)
    spikes = motion.find_spikes(tracks, rules)
    parts = [
        _dropped(fixes, block, Step.PLACED, (copies - 1) * in_day),
        _dropped(fixes, block, Step.DEDUPLICATED, (spikes & in_day).astype(np.int64)),
    ]
    rows = np.flatnonzero(~spikes)
    if not in_day[rows].any():
        return pa.concat_tables(parts)

    steady = motion.smooth(tracks[rows])
    stand_in = rows[motion.debounce(steady, cell[rows])]
    speed = motion.pace(steady, rules)
    passed = np.select(
        [
            motion.find_stays(steady, speed, rules),
            speed > rules.ride_speed,
            cell[stand_in] == OFF_GRID,
        ],
        [Step.SPLIT_AT_GAPS, Step.WITHOUT_STAYS, Step.WITHOUT_RIDES],
        default=Step.CUT_AT_JUMPS,
    )
    walked = np.where(passed == Step.CUT_AT_JUMPS, cell[stand_in], OFF_GRID)
    changed = (np.diff(np.stack([passed, walked, in_day[rows]]), prepend=0) != 0).any(axis=0)
    firsts = np.flatnonzero(steady.opens | changed)
    sizes = np.diff(firsts, append=len(rows))
    middle = stand_in[firsts + sizes // 2]
    runs = {
        "user": fixes["user"].take(middle),
        "passed": passed[firsts],
        "fixes": sizes,
        "first": steady.second[firsts],
        "last": steady.second[firsts + sizes - 1],
        "speed": np.add.reduceat(speed, firsts) / sizes,
        "cell": walked[firsts],
        "lat": lat[middle],
        "lon": lon[middle],
    }
    return pa.concat_tables([*parts, pa.table(runs, STRETCH).filter(in_day[rows[firsts]])])


def _dropped(fixes: pa.Table, block: np.ndarray, passed: Step, counts: np.ndarray) -> pa.Table:
    """One row for each block that lost fixes at the step after `passed`."""
    firsts = np.flatnonzero(np.diff(block, prepend=0))
    totals = np.add.reduceat(counts, firsts)
    columns = {field.name: pa.nulls(len(firsts), field.type) for field in STRETCH} | {
        "user": fixes["user"].take(firsts),
        "passed": np.full(len(firsts), passed),
        "fixes": totals,
    }
    return pa.table(columns, STRETCH).filter(totals > 0)


def _changes(table: pa.Table, *columns: str) -> np.ndarray:
    """Rows that differ from the row above in any of `columns`."""
    differs = [pc.not_equal(table[name][1:], table[name][:-1]).to_numpy() for name in columns]
    return np.r_[True, np.any(differs, axis=0)]
