"""Runs every audit that the config names."""

from jobs.job import add_audit_arguments, audit, run_job

if __name__ == "__main__":
    run_job(__doc__, add_audit_arguments, audit)
