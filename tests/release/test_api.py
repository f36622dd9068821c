"""Every call that worked on the release's Python API still means the same."""

import inspect
from inspect import Parameter
from operator import attrgetter

import numpy as np
import pytest

import fairness
from fairness.recommenders import models
from fairness.recommenders.models import CannotTrain, Fit

POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)

SIGNATURES = {
    "audit": lambda config=None, *, spark=None, date=None, output=None, **inputs: ...,
    "open_run": lambda path, date=None: ...,
    "open_history": lambda path: ...,
    "fair_policy": lambda visits, scores, k=1.0, *, generic_revenue=1.0, targeted_revenue=2.0: ...,
    "earth_movers_distance": lambda visits, in_group: ...,
    "Run.summary": lambda self: ...,
    "Run.table": lambda self, name: ...,
    "Run.private_table": lambda self, name: ...,
    "Run.figure": lambda self, name, **selection: ...,
    "Run.report": lambda self: ...,
    "Run.judge": lambda self, limits, fail_on=None: ...,
}
PROTOCOL = {
    "Fit": lambda parameters, scorer: ...,
    "Requests": lambda users, recent, candidates, noise: ...,
    "Training": lambda visits, user_ids, location_ids, classes, settings, seed: ...,
}


def breaks(released, today):
    """The parameters for which a call that suited `released` fails or changes its meaning."""
    old, new = (inspect.signature(each).parameters for each in (released, today))
    order = [name for name, parameter in new.items() if parameter.kind in POSITIONAL]

    def is_kept(position, was):
        if was.kind in VARIADIC:
            return any(parameter.kind == was.kind for parameter in new.values())
        now = new.get(was.name)
        return (
            now is not None
            and now.kind in (was.kind, Parameter.POSITIONAL_OR_KEYWORD)
            and (was.kind not in POSITIONAL or order.index(was.name) == position)
            and was.default in (Parameter.empty, now.default)
        )

    lost = [was.name for position, was in enumerate(old.values()) if not is_kept(position, was)]
    added = [now for name, now in new.items() if name not in old and now.kind not in VARIADIC]
    return lost + [now.name for now in added if now.default is Parameter.empty]


@pytest.mark.parametrize(
    ("today", "broken"),
    [
        (lambda a, b=1, more=0, *, c=2, other=0: ..., []),
        (lambda a, *, c=2: ..., ["b"]),
        (lambda x, b=1, *, c=2: ..., ["a", "x"]),
        (lambda a, more=0, b=1, *, c=2: ..., ["b"]),
        (lambda a, *, b=1, c=2: ..., ["b"]),
        (lambda a, b=1, *, c=3: ..., ["c"]),
        (lambda a, b=1, *, c=2, needed: ..., ["needed"]),
    ],
    ids=["added", "removed", "renamed", "moved", "by name only", "other default", "required"],
)
def test_only_an_addition_passes_for_the_same_signature(today, broken):
    assert breaks(lambda a, b=1, *, c=2: ..., today) == broken


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_signature(name):
    assert name.partition(".")[0] in fairness.__all__
    assert not breaks(SIGNATURES[name], attrgetter(name)(fairness))


@pytest.mark.parametrize("name", PROTOCOL)
def test_a_signature_of_the_protocol(name):
    assert not breaks(PROTOCOL[name], getattr(models, name))


@pytest.mark.parametrize(
    "name", ["CannotTrain", "Fit", "Recommender", "Requests", "Scorer", "Training"]
)
def test_a_name_of_the_protocol(name):
    assert name in models.__all__ and hasattr(models, name)


def test_a_fit_and_a_refusal_are_made_as_before():
    fit = Fit({"size": 1}, abs)
    assert (fit.parameters, fit.scorer) == (fit[0], fit[1]) == ({"size": 1}, abs)
    assert issubclass(CannotTrain, Exception) and str(CannotTrain("too few")) == "too few"


def test_bad_config_and_input_raise_the_one_public_error(tmp_path):
    assert "PlacefairError" in fairness.__all__
    with pytest.raises(fairness.PlacefairError, match="sede"):
        fairness.audit({"sede": 1})
    with pytest.raises(fairness.PlacefairError):
        fairness.open_run(tmp_path)


def test_a_policy_has_its_fields():
    policy = fairness.fair_policy([[2, 0], [1, 1], [0, 3]], [0.9, 0.05, 0.1])
    assert isinstance(policy.targeting, np.ndarray)
    assert policy.targeting == pytest.approx([0.5, 0, 0], abs=1e-6)
    assert policy.expected_revenue == pytest.approx(3.4)
    assert policy.max_violation < 1e-7 and policy.duality_gap < 1e-7


def test_the_emd_is_a_number():
    distance = fairness.earth_movers_distance([[2, 0], [1, 1], [0, 3]], [True, False, False])
    assert isinstance(distance, float) and distance == pytest.approx(0.75)
