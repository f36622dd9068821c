"""The ads audit: interests, the price of fairness, differences in visits and delivered ads."""
