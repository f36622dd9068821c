"""`[recommenders.rerank]`: the repair, and the curve of what it costs."""

from fairness.config.section import Section


class Rerank(Section):
    criterion: str = "parity_kl"
