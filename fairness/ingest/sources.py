"""Every table that a config names: its inputs, and the side tables of labels and criteria."""

import re
from collections.abc import Collection

from pyspark.sql import SparkSession

from fairness.config.model import Config
from fairness.errors import ConfigError, InputError
from fairness.ingest.files import SourceFile, list_files, shown
from fairness.inputs.settings import COLUMNS, GroupsInput, Input, Inputs, check_column_names


def sources_of(config: Config, frames: Collection[str] = ()) -> dict[str, Input]:
    """By name. `frames` names the inputs that come as DataFrames, which need no config."""
    if unknown := set(frames) - set(Inputs.model_fields):
        raise ConfigError(f"{min(unknown)!r} is no input; use {', '.join(Inputs.model_fields)}.")
    sources = {name: GroupsInput() if name == "groups" else Input() for name in frames}
    sources |= config.inputs.named()
    if config.labels.reference:
        sources["reference"] = config.labels.reference
    if config.labels.names:
        columns: dict[str, str | int] = {"name": 1, "sex": 2, "count": 3}
        sources["births"] = Input(path=config.labels.names.path, columns=columns, missing=[])
    for criterion in config.recommenders.criteria if config.recommenders else ():
        if isinstance(criterion.target, Input):
            try:
                check_column_names(criterion.target.columns, COLUMNS["target"])
            except ValueError as error:
                raise ConfigError(f"the target of {criterion.name}: {error}") from None
            sources[f"target.{criterion.name}"] = criterion.target
    for name, spec in sources.items():
        if spec.path is None and spec.table is None and name not in frames:
            raise ConfigError(f"{name} needs a `path` or a `table`.")
    # Venues come first: what is wrong with them explains what is wrong with the rest.
    return dict(sorted(sources.items(), key=lambda item: item[0] != "venues"))


def subject(name: str, spec: Input) -> str:
    """How a message names an input."""
    return f"{name}: {shown(spec.path or spec.table or 'DataFrame')}"


def files_of(spark: SparkSession, name: str, spec: Input) -> list[SourceFile]:
    files = list_files(spark, name, spec)
    if name == "births":  # The published archive has a PDF beside the data.
        files = [file for file in files if re.search(r"\.(txt|csv)(\.gz)?$", file.uri, re.I)]
        if not files:
            raise InputError(f"{subject(name, spec)}: no yob*.txt file. Unpack the archive first.")
    return files
