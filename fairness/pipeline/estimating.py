"""Runs each audit, and gathers what they found as one run's exact results."""

from collections.abc import Collection
from dataclasses import replace

from fairness.pipeline.config.model import Config
from fairness.pipeline.geography import over_areas
from fairness.recommenders.metrics import criterion_metric
from fairness.results.exact import ExactResults
from fairness.results.manifest import Manifest
from fairness.runtime.redact import redact
from fairness.stats.audit import Audit, AuditData, AuditResult
from fairness.stats.correction import corrected
from fairness.stats.dominance import dominance_warnings
from fairness.tables import COARSER_CELLS, DETAILS, LOSSES, MEASUREMENTS, SUBGROUP_AREAS, SUBGROUPS


def estimate(
    audits: list[Audit], data: AuditData, found: AuditResult, config: Config, manifest: Manifest
) -> ExactResults:
    """`found` has what is known before any audit runs."""
    for audit in audits:
        sections = [getattr(config, name) for name in (audit.section, *audit.also_takes) if name]
        found.extend(audit.run(data, *(over_areas(each, data.atlas.scheme) for each in sections)))
    _give_way(found, config.own_criteria)
    found.details[LOSSES.name] = list(data.sampling.ledger.rows())
    if search := data.sampling.search:
        found.details |= {SUBGROUPS.name: search.rows, SUBGROUP_AREAS.name: search.areas}
    found.measurements = [
        replace(m, group_source=m.group_source or data.groups.source(m.key.attribute))
        for m in corrected(found.measurements)
    ]
    found.warnings += data.sampling.ledger.warnings()
    warnings = [*manifest.warnings, *found.warnings, *dominance_warnings(found.measurements)]
    details = {name: table.conform() for name, table in DETAILS.items()}
    details[SUBGROUPS.name] = SUBGROUPS.conform(found.details.get(SUBGROUPS.name, ()))
    details[COARSER_CELLS.name] = COARSER_CELLS.conform(
        measured.as_row() | {"step": step, "cells": cells, "lowest_limit": limit}
        for measured in found.measurements
        for step, (cells, limit) in enumerate(measured.coarser, 1)
    )
    return ExactResults(
        manifest.model_copy(update={"warnings": list(map(redact, warnings))}),
        MEASUREMENTS.conform(measured.as_row() for measured in found.measurements),
        details,
        found,
    )


def _give_way(result: AuditResult, own_criteria: Collection[str]) -> None:
    """Drops the built-in metrics whose names the user's criteria have."""
    shadowed = {m.metric for m in result.measurements if m.metric.name in own_criteria}
    shadowed -= set(map(criterion_metric, own_criteria))
    result.measurements = [m for m in result.measurements if m.metric not in shadowed]
    result.warnings += [
        f"The built-in metric {name} is left out, since a criterion has its name. Rename the "
        "criterion to get both."
        for name in sorted(metric.name for metric in shadowed)
    ]
