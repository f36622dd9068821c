"""Matrix factorisation of visit counts, by Spark's alternating least squares."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.ml.recommendation import ALS
from pyspark.sql import DataFrame, SparkSession
from sklearn.model_selection import ParameterGrid

from fairness.engine.driver import collect_arrow
from fairness.recommenders.models.protocol import Fit, Training
from fairness.settings import Capacity
from udfs.scorers import Factors

_GRIDS = {
    "small": {"factors": [10], "weight_decay": [0.1]},
    "paper": {"factors": [10, 50, 100], "weight_decay": [0.0001, 0.001, 0.01, 0.1]},
}
_CONFIDENCE_PER_VISIT = 10.0
_RATINGS_PER_BLOCK = 1_000_000
# Spark's default of 10 builds a lineage that can overflow an executor's stack. A checkpoint would
# cut it, but needs a folder that every executor can reach.
_ITERATIONS = 5


def matrix_factorisation(
    training: Training, spark: SparkSession, capacity: Capacity
) -> Iterator[Fit]:
    """Counts are implicit feedback: a location without visits is weak evidence against it."""
    counts = training.counts.tocoo()
    # ALS seeds each block, so the number of blocks follows the data and not the cluster.
    blocks = 1 + counts.nnz // _RATINGS_PER_BLOCK
    ratings = spark.createDataFrame(
        pa.table({"user": counts.row, "item": counts.col, "rating": counts.data})
    ).coalesce(blocks)
    for parameters in ParameterGrid(_GRIDS[training.settings.grid]):
        rank = parameters["factors"]
        model = ALS(
            rank=rank,
            maxIter=_ITERATIONS,
            regParam=parameters["weight_decay"],
            implicitPrefs=True,
            alpha=_CONFIDENCE_PER_VISIT,
            numUserBlocks=blocks,
            numItemBlocks=blocks,
            seed=training.seed,
        ).fit(ratings)
        users = _as_matrix(model.userFactors, (counts.shape[0], rank), capacity)
        locations = _as_matrix(model.itemFactors, (counts.shape[1], rank), capacity)
        yield Fit(parameters, Factors(users, locations, np.arange(len(locations))))


def _as_matrix(factors: DataFrame, shape: tuple[int, int], capacity: Capacity) -> np.ndarray:
    table = collect_arrow(factors, "factors of the mf recommender", capacity)
    matrix = np.zeros(shape, dtype=np.float32)
    values = table["features"].combine_chunks().flatten().to_numpy()
    matrix[table["id"].to_numpy()] = values.reshape(-1, shape[1])
    return matrix
