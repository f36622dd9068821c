"""The venues' side: which are shown, and how that compares with where people go."""
