"""Mistakes that lie between sections: each is valid alone, but needs what another lacks."""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from itertools import chain

from fairness.features.places.area import AreaScheme
from fairness.ingest.inputs import BY_NAME, HISTORY_INPUTS
from fairness.ingest.inputs.names import CAMPAIGN_NAMES
from fairness.metrics import audits, metrics_by_name
from fairness.offers.metrics import outcome_metrics
from fairness.pipeline.config.model import Config
from fairness.population import POPULATION_AUDIT
from fairness.recommenders.metrics import OUTSIDE_SUPPORT
from fairness.results.limits import limit_mistakes
from fairness.runtime.names import without_accents
from fairness.runtime.settings import Needs, Section

# Later metrics give way to a criterion of their name, so that old configs still load.
_RESERVED = """
    users checkins labelled_users label_coverage label_agreement popularity_kl parity_kl
    calibration_kl mrr delivered_rate delivered_gap delivered_impact_ratio reached_rate reached_gap
    reached_impact_ratio violating_pairs smallest_k emd auc generic_revenue expected_revenue
    realised_revenue price_of_fairness parity_cost lp_max_violation lp_duality_gap targeting_rate
    targeting_rate_se parity_gap
""".split()  # noqa: SIM905

Need = tuple[str, tuple[str, ...]]
"""A setting that is on, and the inputs or settings of which it needs one."""


def incoherences(config: Config) -> Iterator[str]:
    if config.audits == [POPULATION_AUDIT]:
        yield "nothing to audit; add [inputs.recommendations], [recommenders.study] or [ads]"
    needs = _of_inputs(config), _of_settings(config), _of_metrics(config), _of_audits(config)
    for setting, options in chain(*needs):
        keys = [option if "." in option else f"inputs.{option}" for option in options]
        if not any(_is_on(config, key) for key in keys):
            yield f"{setting}: needs {' or '.join(f'[{key}]' for key in keys)}"
    for name in config.own_criteria:
        if name in _RESERVED or name.endswith(OUTSIDE_SUPPORT):
            yield f"recommenders.criteria: {name} is a built-in metric; choose another name"
    taken = set(metrics_by_name(*config.own_criteria))
    for outcome, own in outcome_metrics(config.offers).items() if config.offers else ():
        names = {metric.name for metric in vars(own).values() if metric}
        if clash := sorted(names & taken):
            yield (
                f"offers.outcomes.{outcome}: there is a metric {clash[0]} already; choose another "
                "name, and give the file's header as `column`"
            )
        taken |= names

    if config.ads and (models := config.ads.interests):
        tags = map(without_accents, models.tags) if models.merge_accents else models.tags
        topics = [*tags, *models.classes]
        if not topics or len(set(topics)) < len(topics):
            yield "ads.interests: list the topics under `tags` or `classes`, each once"
    yield from limit_mistakes(config.limits, config.metrics)


def _is_on(config: Config, key: str) -> bool:
    return bool(
        reduce(lambda section, name: section and getattr(section, name), key.split("."), config)
    )


def _of_inputs(config: Config) -> Iterator[Need]:
    given = (BY_NAME[name] for name in config.inputs.named())
    return ((f"inputs.{kind.name}", kind.needs) for kind in given if kind.needs)


def _of_settings(section: Section, above: str = "") -> Iterator[Need]:
    for name, value in section:
        marks = type(section).model_fields[name].metadata if value else ()
        yield from ((above + name, mark.options) for mark in marks if isinstance(mark, Needs))
        if isinstance(value, Section):
            yield from _of_settings(value, f"{above}{name}.")
        if isinstance(value, AreaScheme) and name == "locations":
            yield above + name, ("areas",)


def _of_metrics(config: Config) -> Iterator[Need]:
    """A section needs the inputs that all of its metrics do."""
    inputs: dict[str, list[set[str]]] = defaultdict(list)
    for audit in audits(offers=config.offers):
        if audit.section and getattr(config, audit.section):
            inputs[audit.section] += (set(metric.inputs) for metric in audit.metrics)
    for section, of_each in inputs.items():
        yield from ((section, (name,)) for name in sorted(set.intersection(*of_each)))


def _of_audits(config: Config) -> Iterator[Need]:
    """What depends on a setting's value, or on several sections at once."""
    for criterion in config.recommenders.criteria if config.recommenders else ():
        if "class" in criterion.axes:
            yield f"the criterion {criterion.name}", ("venues",)
        if criterion.target == "history":
            yield f"the criterion {criterion.name}", HISTORY_INPUTS
    if config.scan and config.scan.regions == "areas":
        yield 'scan.regions = "areas"', ("areas", "homes", "offers")
    if config.ads and all(BY_NAME[name].names != CAMPAIGN_NAMES for name in config.inputs.named()):
        yield "ads", HISTORY_INPUTS
    elif config.ads and (config.ads.interests or config.inputs.interests):
        yield "the sweep over interests", HISTORY_INPUTS
