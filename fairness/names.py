"""When two names are one: they differ only in case, spacing or Unicode form."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping
from typing import TYPE_CHECKING

from fairness.engine import functions as F
from fairness.engine.jvm import unicode_fold
from fairness.engine.kinds import Engine, engine_of

if TYPE_CHECKING:
    from pyspark.sql import Column, SparkSession

WHITE_SPACE = r"\s\p{Z}\x{85}"  # Inside a class of characters, for Java and Rust alike.


def fold(name: Column, spark: SparkSession) -> Column:
    """The form under which names are equal.

    Spark takes it to be non-deterministic: `select` the result before you join or aggregate on it.
    """
    if engine_of(spark) is Engine.EMBEDDED:
        from pyspark.sql.types import StringType

        folded = F.pandas_udf(lambda texts: texts.map(_folded, "ignore"), StringType())(name)
    else:
        folded = unicode_fold(name)
    lowered = F.when(F.octet_length(name) > F.length(name), folded).otherwise(F.lower(name))
    return F.trim(F.regexp_replace(lowered, f"[{WHITE_SPACE}]+", " "))


def fold_text(name: str) -> str:
    """What `fold` gives, on the driver."""
    return " ".join(_folded(name).split())


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())


def merge_spellings(rows: Mapping[str, int], rename: Mapping[str, str]) -> dict[str, str]:
    """Each spelling's final name, from how many rows have it. Ties go to the first in order."""
    by_use = sorted(rows.items(), key=lambda item: (-item[1], item[0]))
    final: dict[str, str] = {}
    for spelling in [*rename.values(), *(spelling for spelling, _ in by_use)]:
        final.setdefault(fold_text(spelling), " ".join(spelling.split()))
    final |= {fold_text(old): final[fold_text(new)] for old, new in rename.items()}
    return {spelling: final[fold_text(spelling)] for spelling in rows}


def respelled(text: Column, final: Mapping[str, str]) -> Column:
    """An empty final name stands for none."""
    changed = sorted((old, new) for old, new in final.items() if old != new)
    if not changed:
        return text
    lookup = F.map_from_arrays(*(F.lit(list(side)) for side in zip(*changed, strict=True)))
    return F.nullif(F.coalesce(F.try_element_at(lookup, text), text), F.lit(""))
