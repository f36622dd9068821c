"""Fairness audits of location recommenders and location-targeted ads."""
