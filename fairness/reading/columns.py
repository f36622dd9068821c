"""Which of a file's columns is which of ours."""

from collections.abc import Collection, Sequence

from fairness.errors import InputError
from fairness.inputs.columns import columns_listed, plain, positions_of
from fairness.inputs.kind import InputKind
from fairness.inputs.settings import Input


def known_headers(kind: InputKind, spec: Input) -> set[str]:
    """The plain forms that tell a header row from a title or from data."""
    mapped = {plain(theirs) for theirs in spec.columns.values() if isinstance(theirs, str)}
    tiers = (tier for ours in kind.wanted_columns(spec) for tier in kind.column(ours).tiers)
    return mapped.union(*tiers) - {""}


def candidates(kind: InputKind, spec: Input, headers: Sequence[str]) -> dict[str, list[int]]:
    """For each of our columns that the headers have, the positions that fit it best."""
    found = {ours: positions_of(ours, theirs, headers) for ours, theirs in spec.columns.items()}
    taken = {position for positions in found.values() for position in positions}
    free = {index: plain(header) for index, header in enumerate(headers) if index not in taken}
    for ours in kind.wanted_columns(spec):
        for tier in kind.column(ours).tiers:
            if matches := [index for index, header in free.items() if header in tier]:
                found.setdefault(ours, matches)
    return found


def absent(kind: InputKind, found: Collection[str]) -> list[str]:
    """The columns that the input needs and lacks."""
    needs_point = (kind.at_venues and "venue" not in found) or "lat" in found or "lon" in found
    needed = (c.name for c in kind.columns if c.required or (needs_point and c.type == "degrees"))
    return [ours for ours in needed if ours not in found]


def map_columns(kind: InputKind, spec: Input, headers: Sequence[str]) -> dict[str, int]:
    """The position of each of our columns that the headers have."""
    found = candidates(kind, spec, headers)
    for ours, positions in found.items():
        if len(positions) > 1:
            raise InputError(
                f"{' and '.join(repr(headers[index]) for index in positions)} could each be "
                f"{ours!r}. Choose by name or position: columns = {{ {ours} = {positions[0] + 1} }}"
            )
    mapping = {ours: positions[0] for ours, positions in found.items()}
    if lacking := absent(kind, mapping):
        or_venue = " (or 'venue')" if kind.at_venues and {"lat", "lon"} <= set(lacking) else ""
        raise InputError(
            f"no column for {', '.join(map(repr, lacking))}{or_venue}. {columns_listed(headers)} "
            f'Map them by name, as in columns = {{ {lacking[0]} = "..." }}, or by position '
            "(from 1) if the file has no header."
        )
    return kind.columns_read(mapping, headers, spec)
