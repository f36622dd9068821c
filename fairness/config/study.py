"""`[recommenders.study]`: built-in recommenders, their training and their replay."""

from pydantic import Field, PositiveInt

from fairness.config.section import Section


class Study(Section):
    models: list[str] = Field(default=["mf", "ae", "mc", "ce", "mce", "most_visited", "random"])
    steps: list[PositiveInt] = Field(default=list(range(10, 101, 10)), min_length=1)
