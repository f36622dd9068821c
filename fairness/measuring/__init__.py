"""What every audit is made of: declared metrics, the data that it gets, and measurements."""
