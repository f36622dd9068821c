"""Reads a night's inputs, through the stored state where there is one."""

import datetime as dt
from collections.abc import Mapping

from pyspark.sql import DataFrame, SparkSession

from fairness.config.model import Config
from fairness.engine.driver import Keep
from fairness.ingest.files import list_files
from fairness.ingest.load import CheckedInputs, load_inputs
from fairness.ingest.read import read_input
from fairness.inputs.settings import Input
from fairness.places.grid import Grid
from fairness.progress import progress
from fairness.seeds import fingerprint
from fairness.store.folder import Folder
from fairness.store.state import InputState, Need, Refreshed
from fairness.versions import placefair_version

_WINDOWED = ("recommendations", "deliveries")


def load_with_state(
    spark: SparkSession,
    config: Config,
    keep: Keep,
    frames: Mapping[str, DataFrame],
    folder: Folder,
    run_id: str,
) -> CheckedInputs:
    refreshed: dict[str, Refreshed] = {}

    def fetch(name: str, spec: Input) -> DataFrame:
        progress.info("Reading %s", name)
        refreshed[name] = InputState(spark, folder, name, run_id).refresh(
            list_files(spark, name, spec),
            lambda files, settled: read_input(spark, name, spec, config, files, settled),
            _need(name, spec, config),
        )
        return refreshed[name].rows

    loaded = load_inputs(spark, config, keep, fetch, frames)
    for name, state in refreshed.items():
        counts = loaded.counts[name]
        counts.files_read, counts.files_reused = state.files_read, state.files_reused
        counts.late_rows = state.late_rows
        if state.settings_changed:
            loaded.warnings.append(
                f"{name}: its settings have changed, so all of it was read again."
            )
        if state.late_rows:
            loaded.warnings.append(
                f"{name}: {state.late_rows:,} rows arrived late, for days that an earlier night "
                "audited. They count tonight; run those dates again to correct their history."
            )
    return loaded


def _need(name: str, spec: Input, config: Config) -> Need:
    assert config.date is not None
    recommenders = config.recommenders
    by_day = {
        "checkins": not (recommenders and recommenders.study and not studies_traces(config)),
        "recommendations": not (recommenders and recommenders.rerank),
        "deliveries": True,
    }.get(name, False)
    first_day = config.first_day if name in _WINDOWED else None
    forget_before = None
    if first_day and config.nights.retention_days:
        forget_before = min(first_day, retained_from(config) or first_day)
    reading = spec.model_dump(exclude={"path", "max_set_aside"})
    settings = fingerprint(reading, config.zone, by_day, placefair_version())
    date = min(config.date, config.today)
    return Need(settings, date, first_day, forget_before, by_day, repeats=name != "checkins")


def retained_from(config: Config) -> dt.date | None:
    if config.date is None or config.nights.retention_days is None:
        return None
    # A date mistyped into the future must not make every night look old.
    return min(config.date, config.today) - dt.timedelta(days=config.nights.retention_days - 1)


def studies_traces(config: Config) -> bool:
    """Trips go from cell to cell, so a study of other locations follows check-ins."""
    on_grid = not config.recommenders or isinstance(config.recommenders.locations, Grid)
    return config.inputs.traces is not None and on_grid
