"""A repair: the same candidates in another order, and what that costs."""
