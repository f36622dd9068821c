"""Runs the ads audit alone, into the output's subfolder `ads`."""

from functools import partial

from jobs.job import add_audit_arguments, audit, run_job

if __name__ == "__main__":
    run_job(__doc__, add_audit_arguments, partial(audit, only="ads"))
