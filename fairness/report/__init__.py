"""HTML and figures from a stored run, without Spark."""
