"""What runs in executors: Arrow or NumPy in and out, with no session and no I/O."""
