"""Who has shown interest in each topic: by a tag on a photo, or a visit to a class of venue."""

import datetime as dt
from functools import reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from fairness.ads.settings import InterestModels
from fairness.runtime.engine.driver import collect
from fairness.runtime.names import fold, fold_text, name_key, unaccented, without_accents
from fairness.runtime.settings import Capacity


def interested_users(
    settings: InterestModels,
    photos: DataFrame | None,
    checkins: DataFrame,
    venue_classes: DataFrame | None,
    after: dt.date | None,
) -> DataFrame:
    """(user, topic), with topics spelled as in the config. `after` leaves earlier days out."""
    signs = []
    if settings.tags and photos is not None:
        tagged = photos.select("user", "day", F.explode("tags").alias("key"))
        keyed = tagged.withColumn("key", _tag_key(F.col("key"), settings))
        signs.append(_named(keyed, _topics_by_key(settings)))
    if settings.classes and venue_classes is not None:
        venues = _named(
            venue_classes.select("venue", fold(F.col("class"), checkins.sparkSession).alias("key")),
            {key(name): name for key in (name_key, fold_text) for name in settings.classes},
        )
        visits = checkins.where(F.col("count") > 0).join(venues, "venue", how="inner")
        signs.append(visits.select("user", "day", "topic"))
    shown = reduce(DataFrame.unionByName, signs)
    return (
        (shown.where(F.col("day") > after) if after else shown).select("user", "topic").distinct()
    )


def telling_tags(settings: InterestModels) -> Column:
    """Those of a photo's tags that are topics."""
    keys = list(_topics_by_key(settings))
    return F.array_sort(F.filter("tags", lambda tag: _tag_key(tag, settings).isin(keys)))


def _topics_by_key(settings: InterestModels) -> dict[str, str]:
    tags = {fold_text(tag).removeprefix("#"): tag for tag in settings.tags}
    return {without_accents(key): tags[key] for key in tags} if settings.merge_accents else tags


def _tag_key(tag: Column, settings: InterestModels) -> Column:
    return unaccented(tag, "".join(_topics_by_key(settings))) if settings.merge_accents else tag


def _named(rows: DataFrame, topics: dict[str, str]) -> DataFrame:
    names = F.create_map(*(F.lit(text) for pair in topics.items() for text in pair))
    named = rows.withColumn("topic", F.try_element_at(names, F.col("key")))
    return named.dropna(subset="topic").drop("key")


def split_day(checkins: DataFrame, share: float, capacity: Capacity) -> dt.date:
    """The first day by whose end `share` of all check-ins have happened."""
    by_day = collect(checkins.groupBy("day").agg(F.sum("count").alias("count")), "days", capacity)
    so_far = by_day.set_index("day")["count"].sort_index().cumsum()
    day: dt.date = (so_far >= share * so_far.iloc[-1]).idxmax()
    return day
