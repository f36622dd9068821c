"""`placefair init`: a commented config to start from, written from the user's own files."""

import os
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from fairness.ingest.inputs import INPUTS
from fairness.ingest.inputs.columns import JOINED, TIME_PARTS
from fairness.ingest.inputs.kind import InputKind
from fairness.ingest.inputs.preview import Preview, as_toml
from fairness.ingest.onboarding.recognising import Recognised
from fairness.ingest.reading.columns import absent
from fairness.runtime.storage import list_files

_OPENING = """\
# Written by `placefair init`. Settle each TODO, then run `placefair check` on this file.
# Paths are relative to this file.

# date = 2026-01-31  # The last day audited; --date overrides it.
# zone = "UTC"       # For days, and for times without an offset."""


def starter_config(files: Mapping[Path, Recognised], folder: Path) -> str:
    by_kind: dict[InputKind | None, dict[Path, Recognised]] = defaultdict(dict)
    for path, file in files.items():
        by_kind[file.kind][path] = file
    folder = folder.resolve()
    known = {kind: of for kind, of in by_kind.items() if kind}
    inputs = [_input(kind, of, folder) for kind, of in known.items()]
    unknown = [_choices(path, file, folder) for path, file in by_kind[None].items()]
    audits = _audits({kind: next(iter(of.values())).views[kind] for kind, of in known.items()})
    return "\n\n".join([_OPENING, *map("\n".join, [*inputs, *unknown]), *audits]) + "\n"


def _relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path, folder)).as_posix()


def _todo(text: str) -> list[str]:
    marks = {"initial_indent": "# TODO: ", "subsequent_indent": "# "}
    return textwrap.wrap(text, 100, break_long_words=False, break_on_hyphens=False, **marks)  # type: ignore[arg-type]


def _location(path: Path, file: Recognised, folder: Path) -> str:
    if file.table:
        return "table = " + as_toml(f"{file.table[0]}.`{_relative(file.table[1], folder)}`")
    return f"path = {as_toml(_relative(path, folder))}"


def _choices(path: Path, file: Recognised, folder: Path) -> Iterator[str]:
    headers = file.seen.headers
    yield from _todo(
        f"{as_toml(path.name)} was not recognised. Uncomment the input that it is, and map its "
        "columns by name, or by position if it has no header. Its first row is "
        f"{as_toml(headers[:20])}."
    )
    yield from (line for obstacle in file.obstacles for line in _todo(obstacle))
    if not any(view.found for view in file.views.values()):
        yield from ("# [inputs.checkins]", f"# {_location(path, file, folder)}")
        yield "# columns = { user = 1, time = 2, lat = 3, lon = 4 }"
        return
    for kind in file.choices:
        view = file.views[kind]
        pairs = _renamed(view) + [f'{ours} = "..."' for ours in absent(kind, view.found)]
        yield from ("#", f"# [inputs.{kind.name}]", f"# {_location(path, file, folder)}")
        yield from [f"# columns = {{ {', '.join(pairs)} }}"] * bool(pairs)


def _input(kind: InputKind, files: Mapping[Path, Recognised], folder: Path) -> Iterator[str]:
    paths = list(files)
    pattern = _pattern(paths)
    if kind.extras == "number" and len({tuple(file.seen.headers) for file in files.values()}) > 1:
        paths, pattern = sorted(paths, key=lambda path: -files[path].seen.width), None
    file = files[paths[0]]
    view = file.views[kind]
    yield f"[inputs.{kind.name}]"
    yield _location(pattern or paths[0], file, folder)
    if file.encoding != "utf-8":
        yield f"encoding = {as_toml(file.encoding)}"
    if pattern is None:
        others = ", ".join(as_toml(_relative(other, folder)) for other in paths[1:6])
        yield from _todo(f"{others} look like {kind.name} too. {kind.recogniser.note_if_several}")
    elif len(paths) > 1 and kind.has("rank") and not view.has_any("time", kind.names.column):
        yield from _todo(
            "these files are read as one model's. If each is a model, set `from_path`."
        )
    if renamed := _renamed(view):
        yield f"columns = {{ {', '.join(renamed)} }}"
    for ours, positions in view.found.items():
        if rivals := [view.headers[at] for at in positions[1:]]:
            yield from _todo(f"{ours} could also be {as_toml(rivals)}.")
    yield from (line for doubt in file.doubts(kind) for line in _todo(doubt))
    yield from kind.recogniser.settings(view)


def _renamed(file: Preview) -> list[str]:
    """A time's parts are mapped all together, or not at all."""
    chosen = defaultdict(list)
    for part, at in file.found.items():
        chosen[part.partition(JOINED)[0]].append(file.headers[at[0]])
    return [
        f"{ours} = {as_toml(theirs if theirs[1:] else theirs[0])}"
        for ours, theirs in chosen.items()
        if theirs != [ours] or ours in TIME_PARTS
    ]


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
    stands_alone = any(kind.recogniser.stands_alone for kind in files)
    if not (history or stands_alone or any(kind.days.follows for kind in files)):
        needed = _one_of([kind.name for kind in INPUTS if kind.is_history])
        yield f"# TODO: an audit of recommendations or interests needs {needed}."
    for kind in files:
        if kind.needs and not any(other.name in kind.needs for other in files):
            yield f"# TODO: [inputs.{kind.name}] needs {_one_of(list(kind.needs))} beside it."
    sections = {"recommenders": "", "ads": ""}
    for kind in sorted(files, key=lambda kind: kind.recogniser.precedence):
        own = kind.recogniser.sections(files[kind], history)
        if "limits" in own and "limits" in sections:
            own["limits"] += sections["limits"].removeprefix("[limits]")
        sections |= own
    if not (sections["recommenders"] or sections["ads"] or any(kind.audit for kind in files)):
        needed = _one_of([kind.name for kind in INPUTS if kind.audit])
        sections["ads"] = f"# TODO: nothing is audited yet. Add {needed}."
    yield from filter(None, sections.values())
    notes = (kind.recogniser.note_if_absent for kind in INPUTS if kind not in files)
    yield from (f"# {note}" for note in notes if note and not stands_alone)


def _one_of(names: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
