"""A nightly audit in Airflow 3, of the day that has just ended."""

import datetime as dt

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

with DAG("placefair", schedule="30 2 * * *", start_date=dt.datetime(2026, 1, 1), catchup=False):
    BashOperator(
        task_id="audit",
        # In client mode spark-submit ends with the job's own exit code, so a breach fails the task.
        bash_command=(
            "spark-submit --deploy-mode client --py-files /opt/placefair/placefair.zip "
            "/opt/placefair/nightly.py /etc/placefair/audit.toml --date {{ macros.ds_add(ds, -1) }}"
        ),
        retries=0,
    )
