"""`placefair init`: a commented config to start from, written from the user's own files."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from fairness.errors import InputError
from fairness.inputs import INPUTS
from fairness.inputs.kind import InputKind
from fairness.inputs.preview import Preview, as_toml
from fairness.inputs.settings import Input
from fairness.reading.columns import absent, candidates, known_headers
from fairness.reading.files import blaming, partitions_of
from fairness.reading.first_rows import sample_file
from fairness.reading.notation import examine
from fairness.settings import Capacity
from fairness.storage import list_files

_ROWS = 25_000
_OPENING = """\
# Written by `placefair init`. Settle each TODO, then run `placefair check` on this file.
# Paths are relative to this file.

# date = 2026-01-31  # The last day audited; --date overrides it.
# zone = "UTC"       # For days, and for times without an offset.
fail_on = ["breach", "incomplete"]  # Exit with 3 also when days, columns or groups are missing."""


def starter_config(paths: list[Path], folder: Path) -> str:
    by_kind: dict[InputKind | None, dict[Path, Preview]] = defaultdict(dict)
    for path in map(Path.resolve, paths):
        kind, preview = _recognise(path)
        by_kind[kind][path] = preview
    folder = folder.resolve()
    known = {kind: files for kind, files in by_kind.items() if kind}
    inputs = [_input(kind, files, folder) for kind, files in known.items()]
    unknown = [_unknown(path, file, folder) for path, file in by_kind[None].items()]
    audits = _audits({kind: next(iter(files.values())) for kind, files in known.items()})
    return "\n\n".join([_OPENING, *map("\n".join, [*inputs, *unknown]), *audits]) + "\n"


def _recognise(path: Path) -> tuple[InputKind | None, Preview]:
    """Which input a file is, judged from its name, columns and first rows, without Spark."""
    with blaming(str(path)):
        largest = max(list_files(str(path)), key=lambda file: file.size, default=None)
        if largest is None:
            raise InputError("there is no such file.")
        known = set().union(*(known_headers(kind, Input()) for kind in INPUTS))
        with largest.open(None) as stream:
            limit = Capacity().max_line_length
            sample = sample_file(stream, largest.path, Input(), known, limit, _ROWS)
    keys = partitions_of(largest, str(path))[1]
    headers = [*sample.headers, *(key for key in keys if key not in sample.headers)]
    seen = Preview(path.name.lower(), headers, len(sample.headers), sample.rows, {})
    views = {kind: replace(seen, found=candidates(kind, Input(), headers)) for kind in INPUTS}
    claims = {kind: kind.claim(v) for kind, v in views.items() if not absent(kind, v.found)}
    best = max(filter(claims.get, claims), key=claims.__getitem__, default=None)
    return best, views[best] if best else seen


def _relative(path: Path, folder: Path) -> str:
    return as_toml(os.path.relpath(path, folder))


def _unknown(path: Path, file: Preview, folder: Path) -> list[str]:
    return [
        "# TODO: this file was not recognised. Name the input, and map its columns by name, or by",
        f"# position if it has no header. Its first row is {as_toml(file.headers[:20])}.",
        "# [inputs.checkins]",
        f"# path = {_relative(path, folder)}",
        "# columns = { user = 1, time = 2, lat = 3, lon = 4 }",
    ]


def _input(kind: InputKind, files: Mapping[Path, Preview], folder: Path) -> Iterator[str]:
    paths = list(files)
    file, pattern = files[paths[0]], _pattern(paths)
    yield f"[inputs.{kind.name}]"
    yield f"path = {_relative(pattern or paths[0], folder)}"
    if pattern is None:
        others = ", ".join(_relative(other, folder) for other in paths[1:6])
        yield f"# TODO: {others} look like {kind.name} too. To read all, put them in one folder."
    chosen = {ours: file.headers[at[0]] for ours, at in file.found.items()}
    renamed = [f"{ours} = {as_toml(theirs)}" for ours, theirs in chosen.items() if theirs != ours]
    if renamed:
        yield f"columns = {{ {', '.join(renamed)} }}"
    for ours, positions in file.found.items():
        if len(positions) > 1:
            rivals = [file.headers[at] for at in positions[1:]]
            yield f"# TODO: {ours} could also be {as_toml(rivals)}."
    yield from kind.suggest_settings(file)
    try:
        notation, clues = examine({n: file.texts(n) for n in file.found}, None, kind, Input())
        if notation.needs_order and not clues.orders:
            yield '# TODO: say which comes first: time_format = "day_first" or "month_first".'
    except InputError as doubt:
        yield f"# TODO: {doubt}"


def _pattern(paths: list[Path]) -> Path | None:
    """One path or glob that gives these files and no others."""
    if len(paths) == 1:
        return paths[0]
    names = [path.name for path in paths]
    start, end = _common_start(names), _common_start([name[::-1] for name in names])[::-1]
    wanted = {file for path in paths for file in list_files(str(path))}
    # Digits in common are today's date, which tomorrow's file will not share.
    globs = (f"{start.rstrip('0123456789-')}*{end.lstrip('0123456789-')}", f"{start}*{end}")
    options = (paths[0].parent / name for name in globs)
    return next((option for option in options if set(list_files(str(option))) == wanted), None)


def _common_start(names: list[str]) -> str:
    return os.path.commonprefix(names)  # noqa: RUF071


def _audits(files: Mapping[InputKind, Preview]) -> Iterator[str]:
    history = next((files[kind] for kind in INPUTS if kind.is_history and kind in files), None)
    if history is None:
        needed = _one_of([kind.name for kind in INPUTS if kind.is_history])
        yield f"# TODO: an audit of recommendations or interests needs {needed}."
    sections = {"recommenders": "", "ads": ""}
    for kind in sorted(files, key=lambda kind: kind.precedence):
        sections |= kind.suggest_sections(files[kind], history)
    if not (sections["recommenders"] or sections["ads"] or any(kind.audit for kind in files)):
        needed = _one_of([kind.name for kind in INPUTS if kind.audit])
        sections["ads"] = f"# TODO: nothing is audited yet. Add {needed}."
    yield from filter(None, sections.values())
    yield from (f"# {k.note_if_absent}" for k in INPUTS if k.note_if_absent and k not in files)


def _one_of(names: list[str]) -> str:
    return f"{', '.join(names[:-1])} or {names[-1]}"
