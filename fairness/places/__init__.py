"""The ways to turn a row's place into a location: `recommenders.locations` in the config."""

from fairness.places import decimal, square, venue
from fairness.places.scheme import PlaceScheme

SCHEMES: tuple[type[PlaceScheme], ...] = (
    square.SquareGrid,
    decimal.DecimalCells,
    venue.VenueIds,
)
