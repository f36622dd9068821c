"""From checked inputs to what every audit is given: the atlas, groups, trips and history."""

from collections.abc import Mapping
from functools import partial

import pandas as pd
from pyspark.sql import DataFrame

from fairness.features.geography.atlas import Atlas
from fairness.features.groups.gather import gather_groups
from fairness.features.groups.members import Groups
from fairness.features.mobility.history import visit_history
from fairness.features.mobility.trips import extract_trips, trip_cells
from fairness.ingest.inputs import HISTORY_INPUTS
from fairness.ingest.inputs.groups import GroupsInput
from fairness.ingest.inputs.settings import Input
from fairness.pipeline.config.model import Config
from fairness.pipeline.geography import atlas_of, fences_in
from fairness.pipeline.inputs import LoadedInputs
from fairness.privacy.funnel import ExactFunnel
from fairness.runtime.engine import functions as F
from fairness.runtime.engine.driver import Keep, collect
from fairness.runtime.errors import ConfigError
from fairness.runtime.names import name_key
from fairness.runtime.progress import progress
from fairness.stats.audit import AuditData, AuditResult, Sampling
from fairness.stats.ledger import Ledger
from fairness.stats.losses import enter_homes_behind_groups, enter_set_aside
from fairness.stats.settings import limit_of
from fairness.stats.subgroups.search import Search
from fairness.tables import AREAS, FUNNEL


def features(inputs: LoadedInputs, config: Config, keep: Keep) -> tuple[AuditData, AuditResult]:
    """Also what it finds on the way: warnings, the areas, and what survives trip cleaning."""
    tables, areas = inputs.tables, inputs.areas
    progress.info("Gathering groups and history")
    capacity, privacy, evidence = config.capacity, config.privacy, config.evidence
    declared = config.inputs.groups or GroupsInput()
    events = [rows for rows in tables.values() if {"user", "day"} <= set(rows.columns)]
    atlas, of_atlas = atlas_of(tables, areas, config)
    fences, of_fences = fences_in(tables, atlas, config)
    groups = gather_groups(
        tables, config.labels, declared, events, keep, capacity, inputs.screen.leaves_out, atlas
    )

    result, trips = AuditResult(warnings=[*of_atlas, *of_fences]), None
    if drawn := (atlas.terrain.areas if fences and atlas.terrain else atlas.areas):
        result.details[AREAS.name] = drawn.outlines()
    if "traces" in tables:
        progress.info("Cleaning traces into trips")
        cells = trip_cells(config.recommenders and config.recommenders.locations)
        extracted = extract_trips(
            tables["traces"], cells, config.trips, groups.frame, keep, capacity
        )
        trips = extracted.visits
        furthest = pd.Series()
        if groups.attributes:
            rows = collect(extracted.furthest, "users with a trace", capacity, "max_users")
            furthest = rows.set_index("user")["position"]
        funnel = ExactFunnel(extracted.funnel, furthest, groups, privacy.min_group_users)
        result.sources[FUNNEL.name] = funnel
    visits = [tables[name] for name in HISTORY_INPUTS if name in tables and name != "traces"]
    history = visit_history(visits, trips, config.zone)

    limits, places = partial(limit_of, config.limits), atlas.areas.places if atlas.areas else None
    compare = config.recommenders and config.recommenders.compare
    sampling = Sampling(
        config.seed,
        evidence.replicates,
        evidence.emd_replicates,
        privacy.min_group_users,
        evidence.weighting == "users",
        _reference_groups(evidence.reference_groups, groups, atlas, config.inputs.offers),
        config.labels.unlabelled,
        Ledger(groups, privacy.min_group_users, compare.baseline if compare else None),
        Search(limits, groups.home_areas, places) if evidence.search else None,
    )
    data = AuditData(
        tables,
        groups,
        history,
        trips,
        sampling,
        privacy.min_cell_users,
        capacity,
        keep,
        atlas,
        fences,
        limits,
        config.zone,
        _as_far_as_shown(
            inputs.with_losses, config.recommenders.top_k if config.recommenders else None
        ),
        {source.name for source, counted in inputs.by_user.items() if counted["stray"].any()},
        config.inputs.named(),
    )
    enter_set_aside(data)
    enter_homes_behind_groups(data)
    return data, result


def _as_far_as_shown(by_input: Mapping[str, DataFrame], top_k: int | None) -> dict[str, DataFrame]:
    """Ranks past `top_k` were never to be measured."""
    return {
        name: rows.where(F.coalesce("rank", F.lit(1)) <= top_k)
        if top_k and "rank" in rows.columns
        else rows
        for name, rows in by_input.items()
    }


def _reference_groups(
    named: Mapping[str, str], groups: Groups, atlas: Atlas, offers: Input | None
) -> dict[str, str]:
    """As the users' groups spell them, and as the census does. Offers spell their own."""
    found, setting = {}, "evidence.reference_groups"
    counts = atlas.census.counts if atlas.census else {}
    for name, group in named.items():
        known = {a: list(counts[a]) for a in counts if name_key(a) == name_key(name)}
        if own := [a for a in getattr(offers, "attributes", ()) if name_key(a) == name_key(name)]:
            found[own[0]] = group
        if groups.spelling(name) or not (known or own):
            attribute = groups.known(name, setting)
            known[attribute] = groups.names(attribute)
        for attribute, names in known.items():
            spellings = {name_key(each): each for each in names}
            if name_key(group) not in spellings:
                raise ConfigError(
                    f"{setting}: {attribute} has no group {group!r}. Check its spelling."
                )
            found[attribute] = spellings[name_key(group)]
    return found
