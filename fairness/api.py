"""Audits from Python: on a config or DataFrames with Spark, and on arrays without."""

import datetime as dt
import re
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from fairness.config.load import load_config
from fairness.engine.driver import frame_of
from fairness.engine.environment import naming_ascii_locale
from fairness.engine.kinds import engine_of
from fairness.engine.launch import Launch
from fairness.engine.sql_settings import audit_settings
from fairness.errors import ConfigError, InputError
from fairness.pipeline.catalogs import reads_catalog
from fairness.pipeline.inputs import needs_jvm
from fairness.pipeline.night import run_night, run_unstored
from fairness.pipeline.outcomes import Reporter
from fairness.run import Run
from fairness.settings import absolute
from fairness.storage.full_disk import naming_full_disk


def audit(
    config: str | Path | Mapping[str, Any] | None = None,
    *,
    spark: SparkSession | None = None,
    date: dt.date | str | None = None,
    output: str | Path | None = None,
    engine: str = "auto",
    **inputs: DataFrame | pd.DataFrame,
) -> Run:
    """Runs every audit that `config` names: the path of a TOML file, or a dict of the same keys.

    Any input can be a Spark or pandas DataFrame, passed under its name (`checkins=...`). The run
    uses `spark`, the DataFrames' session or the active one, and leaves its settings as they were;
    with none of these it starts the `engine`, "embedded" or "jvm". A file's run is stored as the
    command stores it. A dict's, or a file's on DataFrames, is stored only if you give an `output`.
    """
    config = {} if config is None else config
    with naming_ascii_locale():
        settings = load_config(config, inputs, date=date, output=absolute(output))
    own = (frame.sparkSession for frame in inputs.values() if isinstance(frame, DataFrame))
    spark = spark or next(own, None)
    if spark is None and engine == "auto":
        spark = SparkSession.getActiveSession()
    if spark and engine not in ("auto", engine_of(spark)):
        raise ConfigError(f"engine={engine!r}, but the session's is {engine_of(spark)}. Give one.")
    asks_to_store = "output" in config if isinstance(config, Mapping) else not inputs
    is_stored = output is not None or asks_to_store
    with ExitStack() as stack:
        stack.enter_context(naming_ascii_locale())
        stack.enter_context(naming_full_disk(settings.output if is_stored else None))
        if spark is None:
            launch = Launch(engine, reads_catalog=reads_catalog(settings, inputs))
            spark = stack.enter_context(launch.session(needs_jvm(settings, inputs), stop=False))
        with audit_settings(spark):
            frames = {
                name: _from_pandas(spark, name, frame) if isinstance(frame, pd.DataFrame) else frame
                for name, frame in inputs.items()
            }
        if not is_stored:
            return run_unstored(spark, settings, frames)
        has_fixed_date = date is None and settings.date is not None
        # The caller gets the result or the error, so only the commands post to the webhook.
        night = settings.model_copy(update={"date": settings.last_day})
        reporter = Reporter(night.model_copy(update={"webhook": None}), None, has_fixed_date, spark)
        reporter.started()
        with reporter.failures():
            run = run_night(spark, night, frames)
        reporter.finished(run)
        return run


def _from_pandas(spark: SparkSession, name: str, frame: pd.DataFrame) -> DataFrame:
    shapes = {c: frame[c] for c, dtype in frame.dtypes.items() if dtype.name == "geometry"}
    if shapes:  # GeoPandas's, which know their coordinate system.
        wkb = {c: (each.to_crs(4326) if each.crs else each).to_wkb() for c, each in shapes.items()}
        frame = pd.DataFrame(frame).assign(**wkb)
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
    return frame_of(spark, table)
