"""Looks for ids as someone who holds the files would."""

import re

import pyarrow.parquet as pq

from tests.report.packed import readable


def texts_under(*folders):
    """By file: its path and every byte, with Parquet and a page's packed data decoded."""
    found = {}
    for path in (path for folder in folders for path in folder.rglob("*") if path.is_file()):
        decoded = pq.read_table(path).to_pandas().to_csv() if path.suffix == ".parquet" else ""
        content = readable(path.read_text()) if path.suffix == ".html" else path.read_bytes()
        found[path] = f"{path.relative_to(folders[0].parent)} {content!r} {decoded}"
    return found


def files_with(ids, *folders):
    pattern = re.compile("|".join(map(re.escape, ids)), re.IGNORECASE)
    return [path for path, text in texts_under(*folders).items() if pattern.search(text)]
