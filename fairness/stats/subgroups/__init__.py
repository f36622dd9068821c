"""The search for the worst-off subgroup: find it in half of the users, and judge it in the rest."""
