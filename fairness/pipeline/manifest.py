"""What a run records of its settings and its inputs."""

import json
import re
from typing import Any

from pyspark.sql import SparkSession

from fairness.pipeline.config.definitions import definitions, target_fingerprint, with_outlines
from fairness.pipeline.config.model import Config
from fairness.pipeline.inputs import LoadedInputs
from fairness.results.manifest import Manifest
from fairness.runtime.engine.driver import collect
from fairness.runtime.engine.kinds import engine_of
from fairness.runtime.redact import redact
from fairness.runtime.versions import versions


def manifest_of(spark: SparkSession, run_id: str, config: Config, inputs: LoadedInputs) -> Manifest:
    date, warnings = config.last_day, list(inputs.warnings)
    if date > config.today:
        warnings.insert(
            0,
            f"The date {date} is in the future, so this run does not count as the latest, "
            "and no night is compared with it. Check `date` and the clock.",
        )
    targets = {
        name.removeprefix("target."): target_fingerprint(collect(rows, name, config.capacity))
        for name, rows in inputs.tables.items()
        if name.startswith("target.")
    }
    return Manifest(
        run_id=run_id,
        date=date,
        seed=config.seed,
        config=with_outlines(_without_secrets(config), config, inputs.areas),
        versions=versions(engine_of(spark).value, spark.version),
        definitions=definitions(config, targets, inputs.areas),
        rows=inputs.counts,
        files=inputs.files,
        warnings=warnings,
    )


def _without_secrets(config: Config) -> dict[str, Any]:
    settings: dict[str, Any] = json.loads(redact(config.model_dump_json()))
    if (webhook := settings["webhook"]) and webhook["url"]:
        # A chat service's token is in the path.
        webhook["url"] = re.sub(r"(?<=[^/:])/(?!/).*", "/***", webhook["url"])
    return settings
