"""Predicts interest in a topic from visits (Riederer and Chaintreau §4.2)."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold

from fairness.ads.settings import InterestModels
from fairness.solvers.distance import visit_shares


@dataclass(frozen=True)
class Prediction:
    scores: np.ndarray
    auc: float


def why_not_predictable(labels: np.ndarray, settings: InterestModels) -> str | None:
    # Both levels of cross-validation need each label in every fold.
    needed = max(settings.min_positives, 2 * settings.folds)
    if labels.sum() < needed:
        return f"fewer than {needed} users show interest in this topic"
    if len(labels) - labels.sum() < needed:
        return f"fewer than {needed} users show no interest in this topic"
    return None


def predict_interest(
    counts: sparse.csr_array, labels: np.ndarray, settings: InterestModels, seed: int
) -> Prediction:
    """L2-regularised logistic regression. No user's label reaches their own score.

    The penalty is chosen inside each training fold, by log loss, since the LP takes scores for
    probabilities. The AUC is the mean over folds, whose models need not share a scale.
    """
    features = (counts > 0).astype(float) if settings.features == "binary" else visit_shares(counts)
    folds = StratifiedKFold(settings.folds, shuffle=True, random_state=seed)
    search = GridSearchCV(
        LogisticRegression(solver="newton-cg"),
        {"C": [1 / penalty for penalty in settings.penalties]},
        scoring="neg_log_loss",
        cv=folds,
        error_score="raise",
    )
    scores, aucs = np.empty(len(labels)), []
    for train, test in folds.split(features, labels):
        model = search.fit(features[train], labels[train])
        scores[test] = model.predict_proba(features[test])[:, 1]
        aucs.append(roc_auc_score(labels[test], scores[test]))
    return Prediction(scores, float(np.mean(aucs)))
