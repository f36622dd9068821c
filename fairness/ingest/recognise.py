"""Which input a file is, judged from its columns and first rows, without Spark."""

import re
from dataclasses import dataclass
from pathlib import Path

from fairness.errors import InputError
from fairness.ingest.columns import absent, candidates, known_headers
from fairness.ingest.files import local_files, open_file, partitions_of
from fairness.ingest.sample import Sample, blaming, sample_file
from fairness.inputs.settings import COLUMNS, GroupsInput, Input
from fairness.settings import Capacity

_ROWS = 25_000
# The first that fits wins. A kind needs its required columns, and one of these if any are listed.
_TELLTALES = {
    "deliveries": (),
    "interests": (),
    "recommendations": ("recommender", "rank", "request", "score"),
    "photos": ("tags", "labels"),
    "checkins": (),
    "venues": (),
    "profiles": (),
    "groups": (),
}
_GROUP_HEADERS = r"gender|sex|race|ethnic|countr|nationalit|\bage|group"


@dataclass(frozen=True)
class Recognised:
    path: Path
    kind: str | None
    sample: Sample
    headers: list[str]  # The sample's, then the keys of its Hive-style folders.
    found: dict[str, list[int]]  # The columns that each of ours could be.

    def texts(self, ours: str) -> list[str]:
        return self.sample.texts(self.found[ours][0]) if ours in self.found else []


def recognise(path: Path) -> Recognised:
    with blaming(str(path)):
        files = sorted(local_files(str(path)), key=lambda file: -file.size)
        if not files:
            raise InputError("there is no such file.")
        known = set().union(*(known_headers(kind, Input()) for kind in _TELLTALES))
        with open_file(None, files[0]) as stream:
            limit = Capacity().max_line_length
            sample = sample_file(stream, files[0].path, Input(), known, limit, _ROWS)
    keys = partitions_of(files[0], Input(path=str(path)))[1]
    headers = [*sample.headers, *(key for key in keys if key not in sample.headers)]
    kind = _kind(path.name.lower(), headers)
    found = candidates(kind, GroupsInput(), headers) if kind else {}
    return Recognised(path, kind, sample, headers, found)


def _kind(name: str, headers: list[str]) -> str | None:
    found = {kind: list(candidates(kind, Input(), headers)) for kind in COLUMNS}
    fitting = [kind for kind in found if not absent(kind, found[kind])]
    if "recommendations" in fitting and re.search("recommend|recs", name):
        return "recommendations"
    if "traces" in fitting and re.search("trace|fix|gps|track|ping|walk|phone", name):
        return "traces"
    if "photos" in fitting and "caption" in found["photos"] and re.search("photo|post", name):
        return "photos"
    if "groups" in fitting and re.search(_GROUP_HEADERS, " ".join(headers).lower()):
        fitting = [kind for kind in fitting if kind != "profiles"]
    if "time" in found["checkins"] and not re.search("user|group|people|profile", name):
        fitting = [kind for kind in fitting if kind not in ("groups", "profiles")]
    for kind, telltales in _TELLTALES.items():
        if kind in fitting and (not telltales or set(telltales) & set(found[kind])):
            return kind
    return None
