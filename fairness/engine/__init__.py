"""Starting Spark, and bringing its rows to the driver."""
