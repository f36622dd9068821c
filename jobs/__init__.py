"""Entry points: arguments, the Spark session, one call, an exit code."""
