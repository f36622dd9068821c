"""Synthetic tables as the files and the config of an audit."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from string import Template

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from fairness.synthetic.clock import LAST_DAY
from fairness.synthetic.districts import as_geojson


def write_inputs(
    folder: Path, tables: Mapping[str, pd.DataFrame], template: str, **blanks: object
) -> Path:
    """A file for each table, and `audit.toml` from the template, whose path is returned."""
    for name, table in tables.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if name == "areas":
            (folder / "districts.geojson").write_text(as_geojson(table), encoding="utf-8")
        else:
            _write_csv(table, folder / f"{name}.csv")
    text = files(__package__).joinpath(f"templates/{template}.toml").read_text(encoding="utf-8")
    config = folder / "audit.toml"
    config.write_text(Template(text).substitute(blanks, date=LAST_DAY), encoding="utf-8")
    return config


def _write_csv(table: pd.DataFrame, path: Path) -> None:
    """Arrow writes several times faster than pandas, but would quote the header."""
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    with path.open("wb") as file:
        file.write(f"{','.join(table.columns)}\n".encode())
        pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), file, options)
