"""How good the lists are for each group: hits, ranks and distances."""
