"""When two names are one: they differ only in case, spacing or Unicode form."""

import unicodedata
from collections.abc import Mapping

from pyspark.sql import Column
from pyspark.sql import functions as F


def fold(name: Column) -> Column:
    """The form under which names are equal.

    Spark has no Unicode normalisation, so this calls the ICU library that Spark ships. Spark takes
    such a call to be non-deterministic: `select` the result before you join or aggregate on it.
    """

    def icu(owner: str, method: str, text: Column) -> Column:
        return F.reflect(F.lit(f"com.ibm.icu.{owner}"), F.lit(method), text, F.lit(True))

    composed = icu("text.Normalizer", "compose", name)
    folded = icu("text.Normalizer", "compose", icu("lang.UCharacter", "foldCase", composed))
    beyond_ascii = F.octet_length(name) > F.length(name)
    lowered = F.when(beyond_ascii, folded).otherwise(F.lower(name))
    return F.trim(F.regexp_replace(lowered, r"(?U)\s+", " "))


def fold_text(name: str) -> str:
    """What `fold` gives, on the driver."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
    return " ".join(folded.split())


def merge_spellings(rows: Mapping[str, int], rename: Mapping[str, str]) -> dict[str, str]:
    """Each spelling's final name, from how many rows have it. Ties go to the first in order."""
    by_use = sorted(rows.items(), key=lambda item: (-item[1], item[0]))
    final: dict[str, str] = {}
    for spelling in [*rename.values(), *(spelling for spelling, _ in by_use)]:
        final.setdefault(fold_text(spelling), " ".join(spelling.split()))
    final |= {fold_text(old): final[fold_text(new)] for old, new in rename.items()}
    return {spelling: final[fold_text(spelling)] for spelling in rows}
