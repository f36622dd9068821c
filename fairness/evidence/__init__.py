"""Chance baselines, intervals and verdicts."""
