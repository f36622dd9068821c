"""`placefair init`: a commented config to start from, written from the user's own files."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from statistics import median

from fairness.errors import InputError
from fairness.ingest.files import local_files
from fairness.ingest.forms import TAG_SEPARATORS, examine
from fairness.ingest.recognise import Recognised, recognise
from fairness.inputs.settings import Input
from fairness.names import fold_text

_MAX_GROUPS = 300
_TOPICS = 3
_OPENING = """\
# Written by `placefair init`. Settle each TODO, then run `placefair check` on this file.
# Paths are relative to this file.

# date = 2026-01-31  # The last day audited; --date overrides it.
# zone = "UTC"       # For days, and for times without an offset."""


def starter_config(paths: list[Path], folder: Path) -> str:
    by_kind: dict[str | None, list[Recognised]] = defaultdict(list)
    for path in paths:
        file = recognise(path.resolve())
        by_kind[file.kind].append(file)
    folder = folder.resolve()
    unknown = [_unknown(file, folder) for file in by_kind.pop(None, [])]
    inputs = [_input(files, folder) for files in by_kind.values()]
    audits = _audits({str(kind): files[0] for kind, files in by_kind.items()})
    return "\n\n".join([_OPENING, *map("\n".join, [*inputs, *unknown]), *audits]) + "\n"


def _toml(value: object) -> str:
    """JSON's strings, numbers and lists are TOML's too."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _relative(path: Path, folder: Path) -> str:
    return _toml(os.path.relpath(path, folder))


def _unknown(file: Recognised, folder: Path) -> list[str]:
    return [
        "# TODO: this file was not recognised. Name the input, and map its columns by name, or by",
        f"# position if it has no header. Its first row is {_toml(file.headers[:20])}.",
        "# [inputs.checkins]",
        f"# path = {_relative(file.path, folder)}",
        "# columns = { user = 1, time = 2, lat = 3, lon = 4 }",
    ]


def _input(files: list[Recognised], folder: Path) -> Iterator[str]:
    file, pattern = files[0], _pattern([each.path for each in files])
    yield f"[inputs.{file.kind}]"
    yield f"path = {_relative(pattern or file.path, folder)}"
    if pattern is None:
        others = ", ".join(_relative(other.path, folder) for other in files[1:6])
        yield f"# TODO: {others} look like {file.kind} too. To read all, put them in one folder."
    chosen = {ours: file.headers[at[0]] for ours, at in file.found.items()}
    renamed = [f"{ours} = {_toml(theirs)}" for ours, theirs in chosen.items() if theirs != ours]
    if renamed:
        yield f"columns = {{ {', '.join(renamed)} }}"
    for ours, positions in file.found.items():
        if len(positions) > 1:
            rivals = [file.headers[at] for at in positions[1:]]
            yield f"# TODO: {ours} could also be {_toml(rivals)}."
    if file.kind == "groups" and "attribute" not in file.found and "weight" not in file.found:
        yield from _attributes(file)
    try:
        forms, evidence = examine({ours: file.texts(ours) for ours in file.found}, None, Input())
        if forms.time and forms.time.needs_order and not evidence.orders:
            yield '# TODO: say which comes first: time_format = "day_first" or "month_first".'
    except InputError as doubt:
        yield f"# TODO: {doubt}"


def _pattern(paths: list[Path]) -> Path | None:
    """One path or glob that gives these files and no others."""
    if len(set(paths)) == 1:
        return paths[0]
    names = [path.name for path in paths]
    start, end = _common_start(names), _common_start([name[::-1] for name in names])[::-1]
    wanted = {file for path in paths for file in local_files(str(path))}
    # Digits in common are today's date, which tomorrow's file will not share.
    globs = (f"{start.rstrip('0123456789-')}*{end.lstrip('0123456789-')}", f"{start}*{end}")
    options = (paths[0].parent / name for name in globs)
    return next((option for option in options if set(local_files(str(option))) == wanted), None)


def _common_start(names: list[str]) -> str:
    return os.path.commonprefix(names)  # noqa: RUF071


def _attributes(file: Recognised) -> Iterator[str]:
    rows = len(file.sample.rows)
    most = min(_MAX_GROUPS, max(rows // 2, 10))
    distinct = {
        header.strip(): len(set(file.sample.texts(at)))
        for at, header in enumerate(file.sample.headers)
        if at not in file.found["user"] and header.strip()
    }
    if few := [header for header, count in distinct.items() if 0 < count <= most]:
        yield f"attributes = {_toml(few)}"
    if others := [header for header in distinct if header not in few]:
        yield f"# TODO: {_toml(others)} have too many values to be groups, or none."


def _audits(files: Mapping[str, Recognised]) -> Iterator[str]:
    history = next(
        (files[kind] for kind in ("checkins", "photos", "traces") if kind in files), None
    )
    if history is None:
        yield "# TODO: an audit of recommendations or interests needs checkins, photos or traces."
    if "recommendations" in files:
        by_venue = history and all("venue" in f.found for f in (history, files["recommendations"]))
        locations = '{ kind = "venue" }' if by_venue else '{ kind = "decimal", digits = 3 }'
        yield f"[recommenders]\nlocations = {locations}"
    elif "traces" in files:
        yield (
            "# With no log of recommendations, the built-in recommenders are trained and audited.\n"
            f'[recommenders]\nlocations = {{ kind = "square", centre = {_centre(files["traces"])}, '
            "side_m = 15000, cells = 64 }  # TODO: fit side_m to the area.\n\n[recommenders.study]"
        )
    if "interests" in files or "deliveries" in files:
        yield "[ads]\ndigits = [0, 1, 2, 3, 4]  # Granularities, in decimal digits of a degree."
    elif "photos" in files and (tags := _common_tags(files["photos"])):
        yield (
            "[ads.interests]\n# TODO: choose the topics to advertise. These tags have most users:\n"
            f"# {_toml(tags)}\ntags = {_toml(tags[:_TOPICS])}"
        )
    elif not {"recommendations", "traces"} & set(files):
        yield "# TODO: nothing is audited yet. Add recommendations, interests or deliveries."
    if "profiles" in files:
        yield '# [labels.names]  # Infers gender from first names.\n# path = "names/yob*.txt"'
    if "groups" not in files:
        yield "# No file of groups was found; add [inputs.groups] to compare groups of users."


def _centre(traces: Recognised) -> list[float]:
    def middle(ours: str) -> float:
        degrees = []
        for text in traces.texts(ours):
            with suppress(ValueError):
                degrees.append(float(text.replace(",", ".")))
        return round(median(degrees or [0]), 4)

    return [middle("lat"), middle("lon")]


def _common_tags(photos: Recognised) -> list[str]:
    """By users, without those that most users have, such as the city's own name."""
    users = defaultdict(set)
    for row in photos.sample.rows:
        cells = {ours: row[at[0]] for ours, at in photos.found.items() if at[0] < len(row)}
        tags = cells.get("tags") or []
        listed = re.split(TAG_SEPARATORS, tags) if isinstance(tags, str) else tags
        for tag in [*listed, *re.findall(r"#(\w+)", str(cells.get("caption")))]:
            users[fold_text(str(tag)).strip("[]'\"# ")].add(cells.get("user"))
    everyone = len(set().union(*users.values()))
    telling = [tag for tag in users if tag and len(users[tag]) <= everyone / 2]
    return sorted(telling, key=lambda tag: (-len(users[tag]), tag))[:15]
