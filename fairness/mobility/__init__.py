"""Cells, trips and visit profiles."""
