"""Training the built-in recommenders on trips, and replaying them."""
