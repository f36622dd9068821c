"""The fairness LP, the EMD and the search for pairs, on arrays."""
