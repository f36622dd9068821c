"""Looks for ids as someone who holds the files would."""

import re

import pyarrow.parquet as pq


def texts_under(*folders):
    """By file: its path and every byte, with Parquet decoded too."""
    found = {}
    for path in (path for folder in folders for path in folder.rglob("*") if path.is_file()):
        decoded = pq.read_table(path).to_pandas().to_csv() if path.suffix == ".parquet" else ""
        found[path] = f"{path.relative_to(folders[0].parent)} {path.read_bytes()!r} {decoded}"
    return found


def files_with(ids, *folders):
    pattern = re.compile("|".join(map(re.escape, ids)), re.IGNORECASE)
    return [path for path, text in texts_under(*folders).items() if pattern.search(text)]
