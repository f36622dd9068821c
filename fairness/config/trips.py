"""`[trips]`: how raw fixes become trips."""

from pydantic import PositiveFloat, PositiveInt

from fairness.config.section import Section


class Trips(Section):
    gap_minutes: PositiveFloat = 25
    min_cells: PositiveInt = 5
