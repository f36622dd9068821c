"""The observation cube, its criteria, built-in recommenders and re-ranking."""
