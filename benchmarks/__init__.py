"""Seeded speed comparisons and studies, run outside CI."""
