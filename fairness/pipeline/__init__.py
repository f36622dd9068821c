"""Orders the stages of a run. Nothing else caches or writes."""
