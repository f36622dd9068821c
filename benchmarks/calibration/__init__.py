"""Synthetic populations whose true disparities are known, and what audits of them say."""
