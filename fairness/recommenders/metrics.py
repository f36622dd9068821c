"""The metrics of the recommender audit. The three criteria are Weydemann et al.'s F1 to F3."""

from collections.abc import Iterable

from fairness.inputs.kind import ANY_HISTORY
from fairness.measuring.audit import Audit
from fairness.measuring.metric import Comparison, Metric, Owner

OUTSIDE_SUPPORT = "_outside_support"

_CUBE = tuple(
    f"recommenders.{name}"
    for name in ("locations", "alpha", "position_weighting", "study", "top_k")
)


def _divergence(
    name: str,
    title: str | None = None,
    sentence: str = "How far recommendations are from this criterion's target.",
    claim: str | None = None,
    target_from: tuple[str, ...] = (ANY_HISTORY,),
) -> Metric:
    """A criterion's metric. A user's own has only a name."""
    comparison = Comparison(claim or name + " is off target for {subject}", figure="heat_maps")
    settings = (_CUBE, f"criteria.{name}")
    reads = ("recommendations", f"target.{name}", *target_from)
    return Metric(
        name,
        title or name,
        sentence,
        Owner.RECOMMENDER,
        "nats",
        comparison,
        (),
        settings,
        also_reads=reads,
    )


def outside_support(criterion: Metric) -> Metric:
    return Metric(
        criterion.name + OUTSIDE_SUPPORT,
        f"{criterion.title}, outside the target",
        "The share of recommendations that went where the target has nothing.",
        Owner.RECOMMENDER,
        settings=criterion.settings,
        is_diagnostic=True,
    )


def criterion_metric(name: str) -> Metric:
    return next((metric for metric in _PAPER if metric.name == name), _divergence(name))


_PAPER = (
    _divergence(
        "popularity_kl",
        "Popularity",
        "How far the places that are recommended are from the places that people visit.",
        "{what} does not follow where people go",
    ),
    _divergence(
        "parity_kl",
        "Parity of places",
        "How far the places recommended to a group are from those recommended to everyone.",
        "for {who}, {what} picks different places than it does overall",
        target_from=(),
    ),
    _divergence(
        "calibration_kl",
        "Calibration",
        "How far the kinds of place recommended to a group are from the kinds that it visits.",
        "for {who}, {what} picks kinds of place unlike those they visit",
    ),
)
MRR = Metric(
    "mrr",
    "Mean reciprocal rank",
    "How high a built-in recommender ranks the place that a person went to next.",
    Owner.RECOMMENDER,
    "number",
    settings=(_CUBE,),
)


def with_criteria(own_criteria: Iterable[str]) -> Audit:
    criteria = (*_PAPER, *map(_divergence, own_criteria))
    metrics = (*criteria, *map(outside_support, criteria), MRR)
    return Audit(metrics, "fairness.recommenders.audit:measure", "recommenders")


RECOMMENDERS_AUDIT = with_criteria(())
