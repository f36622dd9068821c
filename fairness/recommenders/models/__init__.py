"""The recommenders of Weydemann et al. §4.1, two yardsticks, and the protocol for your own."""

from fairness.recommenders.models.protocol import CannotTrain, Fit, Recommender, Training
from udfs.scorers import Requests, Scorer

__all__ = ["CannotTrain", "Fit", "Recommender", "Requests", "Scorer", "Training"]
