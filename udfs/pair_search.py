"""Find the pairs of users whose values are further apart than their profiles are.

The excess of a pair is `source value - target value - d`, with d = 1 - sum(min(a, b)). A violated
row of the LP and an arc of negative reduced cost in the EMD are both pairs of positive excess.

Targets are sorted by value and indexed a tile at a time, so a source stops at the first target
whose value rules it out. Overlaps are first summed in 16 bits, rounded up, which vectorises and
never misses a pair. Only the pairs that pass are measured in full precision.
"""

from typing import NamedTuple

import numpy as np

from udfs.jit import kernel

_UNIT = 1 << 14  # A share of 1. Sums hold a head start, an overlap and what rounding adds.
_TILE = 8192  # Targets whose sums fit the first-level cache.
_BLOCK = 128  # Targets that are ruled out together.
_LINE = 32  # Sums in a cache line.
_CROWDED = 32  # A cell that one target in this many visits is quicker as a dense column.
_TIE = 1e-13  # Rounding must not make crowds of equal pairs look better than each other.


class Rows(NamedTuple):
    """Profiles in compressed sparse rows."""

    starts: np.ndarray
    cells: np.ndarray
    shares: np.ndarray
    width: int


class Query(NamedTuple):
    """For each source, the `count` targets of largest excess above `floor`."""

    sources: np.ndarray
    source_values: np.ndarray
    targets: np.ndarray
    target_values: np.ndarray  # Ascending.
    count: int  # type: ignore[assignment]
    floor: float


class Pairs(NamedTuple):
    source: np.ndarray
    target: np.ndarray
    distance: np.ndarray
    excess: np.ndarray


def search_part(rows: Rows, query: Query, part: int, parts: int) -> Pairs:
    """Answer the query for every `parts`-th source. A source's pairs come largest excess first."""
    sources = query.sources[part::parts].copy()
    values = query.source_values[part::parts].copy()
    shape = (len(sources), query.count)
    best = Pairs(
        np.broadcast_to(sources[:, None], shape),
        np.full(shape, -1),
        np.empty(shape),
        np.full(shape, float(query.floor)),
    )
    for start in range(0, len(query.targets), _TILE):
        targets = query.targets[start : start + _TILE]
        target_values = query.target_values[start : start + _TILE]
        if not np.any(values - best.excess[:, -1] > target_values[0]):
            break
        index = _index_tile(rows, targets)
        _search_tile(rows, index, sources, values, targets, target_values, *best[1:])
    found = best.target >= 0
    return Pairs(*(column[found] for column in best))


@kernel
def _rounded_up(share: float) -> np.uint16:
    return np.uint16(np.ceil(share * _UNIT))


@kernel
def _bar(overlap: float) -> int:
    """The largest sum that proves the first target's overlap to be at most this."""
    return int(np.floor((max(overlap, -2.0) + 1.0) * _UNIT))


@kernel
def _aligned_zeros(size: int) -> np.ndarray:
    """Vectors that straddle cache lines take twice as long to load."""
    spare = np.zeros(size + _LINE, np.uint16)
    skip = -np.int64(spare.ctypes.data) // 2 % _LINE
    return spare[skip : skip + size]


@kernel
def _index_tile(rows: Rows, targets: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each cell's visitors: a dense column if it is crowded, or else a list."""
    visitors = np.zeros(rows.width, np.int32)
    for user in targets:
        for cell in rows.cells[rows.starts[user] : rows.starts[user + 1]]:
            visitors[cell] += 1
    column_of = np.empty(rows.width, np.int32)
    starts = np.zeros(rows.width + 1, np.int32)
    crowded = 0
    for cell in range(rows.width):
        if visitors[cell] * _CROWDED > len(targets):
            column_of[cell], visitors[cell] = crowded, 0
            crowded += 1
        else:
            column_of[cell] = -1
        starts[cell + 1] = starts[cell] + visitors[cell]
    length = -(-len(targets) // _LINE) * _LINE
    columns = _aligned_zeros(crowded * length).reshape(crowded, length)
    positions, amounts = np.empty(starts[-1], np.uint16), np.empty(starts[-1], np.uint16)
    for position, user in enumerate(targets):
        for entry in range(rows.starts[user], rows.starts[user + 1]):
            cell, share = rows.cells[entry], _rounded_up(rows.shares[entry])
            if column_of[cell] >= 0:
                columns[column_of[cell], position] = share
            else:
                slot = starts[cell + 1] - visitors[cell]
                positions[slot], amounts[slot] = position, share
                visitors[cell] -= 1
    return column_of, columns, starts, positions, amounts


@kernel
def _search_tile(
    rows: Rows,
    index: tuple[np.ndarray, ...],
    sources: np.ndarray,
    values: np.ndarray,
    targets: np.ndarray,
    target_values: np.ndarray,
    best_target: np.ndarray,
    best_distance: np.ndarray,
    best_excess: np.ndarray,
) -> None:
    """Improve each source's best pairs, in place, with the targets of one tile.

    It is one function with unsigned positions, since calls and checks for negative indices would
    cost more than the loops that hold them.
    """
    column_of, columns, starts, positions, amounts = index
    row_starts, cells, shares, width = rows
    # Lower targets get a head start, so that one bar on the sums serves the whole tile.
    head_start = _aligned_zeros(_TILE)
    for position, target_value in enumerate(target_values):
        head_start[position] = _rounded_up(max(1.0 - (target_value - target_values[0]), 0.0))
    sums = _aligned_zeros(_TILE)
    own_share = np.zeros(width)
    last = best_excess.shape[1] - 1
    for row, user in enumerate(sources):
        value = values[row]
        if value - best_excess[row, last] <= target_values[0]:
            continue
        reach = np.searchsorted(target_values, value - best_excess[row, last])
        first, end = row_starts[user], row_starts[user + 1]
        for position in range(reach):
            sums[position] = head_start[position]
        for entry in range(first, end):
            cell, share = cells[entry], _rounded_up(shares[entry])
            own_share[cell] = shares[entry]
            column = column_of[cell]
            if column >= 0:
                for position in range(reach):
                    sums[position] += min(share, columns[column, position])
            for slot in range(np.uint64(starts[cell]), np.uint64(starts[cell + 1])):
                sums[positions[slot]] += min(share, amounts[slot])
        if end - first >= _UNIT:  # The sums may have wrapped, so rule nobody out.
            sums[:] = 3 * _UNIT

        needed = 1.0 - value + best_excess[row, last] + _TIE
        bar = _bar(needed + target_values[0])
        for block in range(0, reach, _BLOCK):
            start, stop = np.uint64(block), np.uint64(min(block + _BLOCK, reach))
            largest = np.uint16(0)
            for at in range(start, stop):
                largest = max(largest, sums[at])
            if largest <= bar:
                continue
            for at in range(start, stop):
                if sums[at] <= bar:
                    continue
                if sums[at] - head_start[at] <= (needed + target_values[at]) * _UNIT:
                    continue
                target, shared = targets[at], 0.0
                for its in range(np.uint64(row_starts[target]), np.uint64(row_starts[target + 1])):
                    shared += min(shares[its], own_share[np.uint32(cells[its])])
                distance = max(1.0 - shared, 0.0)
                excess = value - target_values[at] - distance
                if excess <= best_excess[row, last]:
                    continue
                rank = last
                while rank > 0 and best_excess[row, rank - 1] < excess:
                    best_target[row, rank] = best_target[row, rank - 1]
                    best_distance[row, rank] = best_distance[row, rank - 1]
                    best_excess[row, rank] = best_excess[row, rank - 1]
                    rank -= 1
                best_target[row, rank] = target
                best_distance[row, rank] = distance
                best_excess[row, rank] = excess
                needed = 1.0 - value + best_excess[row, last] + _TIE
                bar = _bar(needed + target_values[0])
        for entry in range(first, end):
            own_share[cells[entry]] = 0.0
