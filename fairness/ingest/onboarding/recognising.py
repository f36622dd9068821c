"""Which input a file is, judged from its name, columns and first rows, without Spark."""

import codecs
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path

from fairness.ingest.inputs import INPUTS
from fairness.ingest.inputs.kind import InputKind, InputSource
from fairness.ingest.inputs.preview import Preview
from fairness.ingest.inputs.settings import Input
from fairness.ingest.reading.columns import absent, candidates, known_headers
from fairness.ingest.reading.commit_logs import enclosing_table
from fairness.ingest.reading.examining import examine_sample, preview_of
from fairness.ingest.reading.files import naming_in_errors, with_path_columns
from fairness.ingest.reading.first_rows import Sample, sample_file
from fairness.ingest.reading.layers import without_sidecars
from fairness.runtime.errors import InputError
from fairness.runtime.settings import Capacity
from fairness.runtime.storage import FileTree, SourceFile, list_files, on_disk

_ROWS = 25_000
_MOST_CHOICES = 3


@dataclass(frozen=True)
class Recognised:
    file: SourceFile  # The largest at the path.
    sample: Sample
    seen: Preview
    views: dict[InputKind, Preview]  # With the columns that each input finds.
    table: tuple[str, Path] | None  # The format and folder of the table that the file is in.
    obstacles: list[str]  # Why some inputs could not look for their columns.
    encoding: str

    @property
    def kind(self) -> InputKind | None:
        claims = {
            k: k.recogniser.claim(view)
            for k, view in self.views.items()
            if not absent(k, view.found)
        }
        return max(filter(claims.get, claims), key=claims.__getitem__, default=None)

    @property
    def choices(self) -> list[InputKind]:
        """The inputs that it comes nearest to."""

        def distance(kind: InputKind) -> int:
            return len(absent(kind, self.views[kind].found)) - 2 * len(self.views[kind].found)

        return sorted(self.views, key=distance)[:_MOST_CHOICES]

    def doubts(self, kind: InputKind) -> list[str]:
        """What a run would warn of, or refuse."""
        firsts = {ours: at[0] + 1 for ours, at in self.views[kind].found.items() if len(at) > 1}
        written = tomllib.loads("\n".join(kind.recogniser.settings(self.views[kind])))
        spec = kind.settings(
            columns={**firsts}, decimal=written.get("decimal"), encoding=self.encoding
        )
        source = InputSource(kind.name, kind, spec)
        try:
            examined = examine_sample(self.sample, self.file.given, source)
        except InputError as error:
            return [str(error)]
        is_unordered = examined.group.notation.needs_order and not examined.clues.orders
        order = 'say which comes first: time_format = "day_first" or "month_first".'
        return [*examined.profile.doubts, *[order] * is_unordered]


def recognise(paths: list[Path], encoding: str = "utf-8") -> dict[Path, Recognised]:
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise InputError(f"--encoding: there is no {encoding!r}. Try utf-16.") from None
    return {path: _recognised(path, encoding) for path in map(Path.resolve, paths)}


def _recognised(path: Path, encoding: str) -> Recognised:
    with naming_in_errors(str(path)):
        files = list_files(str(path))
        table = enclosing_table(files, FileTree()) if path.is_dir() else None
        files = [file for file in files if not table or file.name.endswith((".parquet", ".orc"))]
        if not files:
            raise InputError("there is no such file.")
        largest = max(without_sidecars(files), key=lambda file: file.size)
        file = with_path_columns(largest, Input(path=str(path)))
        known = set().union(*(known_headers(kind, Input()) for kind in INPUTS))
        sample = sample_file(file, None, Input(encoding=encoding), known, Capacity(), _ROWS)
    seen, views, obstacles = preview_of(sample, file.given, path.name.lower()), {}, {}
    for kind in INPUTS:
        try:
            views[kind] = replace(seen, found=candidates(kind, Input(), seen))
        except InputError as error:
            obstacles[str(error)] = kind
    located = (table[0].lower(), Path(on_disk(table[1]))) if table else None
    return Recognised(file, sample, seen, views, located, list(obstacles), encoding)
