"""`[recommenders.rerank]`: the repair, and the curve of what it costs."""

from pydantic import Field, PositiveInt

from fairness.config.section import Section, Share


class Rerank(Section):
    criterion: str = "parity_kl"
    attribute: str | None = None
    strength: Share = 0.5
    curve: list[Share] = Field(default=[0.25, 0.5, 0.75, 1.0], max_length=20)
    length: PositiveInt = 3

    @property
    def strengths(self) -> list[float]:
        """The curve always shows the original order and the chosen strength."""
        return sorted({0.0, self.strength, *self.curve})
