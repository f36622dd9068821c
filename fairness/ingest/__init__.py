"""From files to checked tables and rejects."""
