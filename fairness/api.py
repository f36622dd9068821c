"""Audits from Python: on a config or DataFrames with Spark, and on arrays without."""

import datetime as dt
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from fairness.config.load import load_config
from fairness.engine.launch import start_session
from fairness.errors import InputError
from fairness.pipeline.night import run_night, run_unstored
from fairness.run import Run
from fairness.settings import absolute


def audit(
    config: str | Path | Mapping[str, Any] | None = None,
    *,
    spark: SparkSession | None = None,
    date: dt.date | str | None = None,
    output: str | Path | None = None,
    **inputs: DataFrame | pd.DataFrame,
) -> Run:
    """Runs every audit that `config` names: the path of a TOML file, or a dict of the same keys.

    Any input can be a Spark or pandas DataFrame, passed under its name (`checkins=...`). The run
    uses `spark`, the DataFrames' session or the active one, and leaves its settings as they were;
    with none of these it starts a local one. A file's run is stored as the command stores it. A
    dict's, or a file's on DataFrames, is stored only if you give an `output`.
    """
    config = {} if config is None else config
    settings = load_config(config, inputs, date=date, output=absolute(output))
    own = (frame.sparkSession for frame in inputs.values() if isinstance(frame, DataFrame))
    spark = spark or next(own, None) or SparkSession.getActiveSession() or start_session()
    frames = {
        name: _from_pandas(spark, name, frame) if isinstance(frame, pd.DataFrame) else frame
        for name, frame in inputs.items()
    }
    asks_to_store = "output" in config if isinstance(config, Mapping) else not inputs
    if output is None and not asks_to_store:
        return run_unstored(spark, settings, frames)
    return run_night(spark, settings, frames)


def _from_pandas(spark: SparkSession, name: str, frame: pd.DataFrame) -> DataFrame:
    # As text, times without a zone get the config's zone and not the session's.
    as_text = frame.select_dtypes(["datetime", "category"]).columns
    plain = frame.astype(dict.fromkeys(as_text, "string"))
    try:
        table = pa.Table.from_pandas(
            plain.reset_index() if any(frame.index.names) else plain, preserve_index=False
        )
    except (pa.ArrowException, ValueError) as error:
        # Arrow's message quotes the cell, and then names the column.
        column = re.search(r"Conversion failed for column .* with type \w+", str(error))
        cause = column[0] if column else "its columns cannot be converted"
        raise InputError(f"{name}: {cause}. Give each column one name and one type.") from None
    return spark.createDataFrame(table)
