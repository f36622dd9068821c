"""From checked inputs to corrected measurements: groups, history, then each audit."""

from collections.abc import Mapping
from dataclasses import replace

from pyspark.sql import DataFrame

from fairness.config.model import Config
from fairness.engine.driver import Keep
from fairness.evidence.correction import corrected
from fairness.groups.gather import gather_groups
from fairness.inputs import HISTORY_INPUTS
from fairness.measuring.audit import Audit, AuditData, AuditResult, Sampling
from fairness.mobility.funnel import without_small_groups
from fairness.mobility.history import visit_history
from fairness.mobility.trips import extract_trips
from fairness.places.decimal import DecimalCells
from fairness.places.grid import Grid
from fairness.progress import progress
from fairness.tables import FUNNEL


def measure(
    tables: Mapping[str, DataFrame], config: Config, audits: list[Audit], keep: Keep
) -> AuditResult:
    progress.info("Gathering groups and history")
    capacity, privacy, evidence = config.capacity, config.privacy, config.evidence
    intersections = config.inputs.groups.intersections if config.inputs.groups else []
    groups = gather_groups(tables, config.labels, intersections, keep, capacity)

    result, trips = AuditResult(), None
    if "traces" in tables:
        progress.info("Cleaning traces into trips")
        scheme = config.recommenders and config.recommenders.locations
        cells = scheme if isinstance(scheme, Grid) else DecimalCells()
        extracted = extract_trips(
            tables["traces"], cells, config.trips, groups.frame, keep, capacity
        )
        trips = extracted.visits
        result.details[FUNNEL.name] = without_small_groups(
            extracted.funnel, privacy.min_group_users
        )
    events = [tables[name] for name in HISTORY_INPUTS if name in tables and name != "traces"]
    history = visit_history(events, trips, config.zone)

    sampling = Sampling(
        config.seed, evidence.replicates, evidence.emd_replicates, privacy.min_group_users
    )
    data = AuditData(
        tables, groups, history, trips, sampling, privacy.min_cell_users, capacity, keep
    )
    for audit in audits:
        result.extend(audit.run(data, *([getattr(config, audit.section)] if audit.section else [])))
    result.measurements = [
        replace(measured, group_source=groups.source(measured.key.attribute))
        for measured in corrected(result.measurements)
    ]
    return result
