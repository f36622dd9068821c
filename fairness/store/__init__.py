"""Runs, history and the state kept between nights."""
