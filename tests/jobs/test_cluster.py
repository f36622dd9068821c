"""A real standalone master and two workers on 127.0.0.1, whose Python does not have placefair."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import time
import venv
from pathlib import Path

import pandas as pd
import psutil
import pyspark
import pytest

import fairness
from jobs.bundle import write_bundle
from tests.audit.town import write_town
from tests.conftest import ROOT

pytestmark = pytest.mark.jvm

SPARK = Path(pyspark.__file__).parent
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"

# The study's replay runs Python on the executors, so it needs the bundle.
STUDY = 'recommenders.study = { models = ["mc"], steps = [5], session_gap_hours = 24 }'


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def kill_tree(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        for member in [*parent.children(recursive=True), parent]:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


def wait_for(condition, process, what):
    for _ in range(2400):
        if condition():
            return
        assert process.poll() is None, f"ended before {what}"
        time.sleep(0.05)
    pytest.fail(f"never saw {what}")


@pytest.fixture
def bare_python(tmp_path):
    """It sees the libraries, but not the hook through which placefair is installed."""
    venv.create(tmp_path / "bare", symlinks=True)
    [site] = (tmp_path / "bare").glob("lib/*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    python = tmp_path / "bare" / "bin" / "python"
    assert subprocess.run(
        [python, "-c", "import udfs"], cwd=tmp_path, capture_output=True
    ).returncode
    return python


@pytest.fixture
def start(tmp_path, bare_python):
    with contextlib.ExitStack() as stack:

        def run(name, *command):
            environment = os.environ | {
                "SPARK_HOME": str(SPARK),
                "SPARK_SCALA_VERSION": "2.13",
                "PYSPARK_PYTHON": str(bare_python),
                "SPARK_DAEMON_JAVA_OPTS": f"{QUICK_JVM} -Dspark.master.rest.enabled=false",
            }
            environment.pop("PYTHONPATH", None)
            log = stack.enter_context((tmp_path / f"{name}.log").open("w"))
            process = subprocess.Popen(
                list(map(str, command)), cwd=tmp_path, env=environment, stdout=log, stderr=log
            )
            stack.callback(kill_tree, process)
            return process

        yield run


def test_a_cluster_that_loses_a_worker_gives_the_local_numbers(spark, tmp_path, start):
    config, output = write_town(tmp_path / "town", STUDY), tmp_path / "out"
    bundle, url = write_bundle(tmp_path / "dist"), f"spark://127.0.0.1:{free_port()}"

    needed = bundle.with_name("requirements.txt").read_text()
    assert "highspy" in needed and "pyspark" not in needed and "pytest" not in needed

    def daemon(name, kind, *arguments):
        common = ("--host", "127.0.0.1", "--webui-port", free_port())
        main = f"org.apache.spark.deploy.{kind.lower()}.{kind}"
        return start(name, SPARK / "bin" / "spark-class", main, *common, *arguments)

    def said(name):
        return (tmp_path / f"{name}.log").read_text()

    master = daemon("master", "Master", "--port", url.rpartition(":")[2])
    wait_for(lambda: "ALIVE" in said("master"), master, "the master")
    workers = [
        daemon(name, "Worker", "--cores", 1, "--memory", "1g", "--work-dir", tmp_path / name, url)
        for name in ("first", "second")
    ]
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": 3,
        "spark.driver.extraJavaOptions": QUICK_JVM,
        "spark.executor.extraJavaOptions": QUICK_JVM,
    }
    options = [part for key, value in settings.items() for part in ("--conf", f"{key}={value}")]
    submit = (SPARK / "bin" / "spark-submit", "--master", url, "--py-files", bundle, *options)
    job = start("job", *submit, bundle.with_name("nightly.py"), config, "--output", output)
    wait_for(lambda: "Gathering" in said("job"), job, "the end of ingest")
    assert all(list((tmp_path / name).glob("app-*/*/stderr")) for name in ("first", "second"))
    kill_tree(workers[1])

    assert job.wait(timeout=400) == 3, said("job")
    assert "INFO DAGScheduler" not in said("job")
    local = fairness.audit(config, spark=spark, output=tmp_path / "local")
    pd.testing.assert_frame_equal(fairness.open_run(output).measurements, local.measurements)


@pytest.mark.long
def test_the_wheel_runs_alone_and_a_killed_run_is_recovered_from(
    spark, tmp_path, start, bare_python
):
    source = tmp_path / "source"
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "*.egg-info", "placefair-*", "build")
    )
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, source], check=True)
    [wheel] = tmp_path.glob("*.whl")
    subprocess.run(
        [*pip, "--python", bare_python, "install", "--no-deps", "--ignore-installed", wheel],
        check=True,
    )
    shipped = {path.name for path in (tmp_path / "bare").rglob("*")}
    assert {"report.html", "report.css", "quiet.properties"} <= shipped

    config, output = write_town(tmp_path / "town"), tmp_path / "out"
    command = bare_python.with_name("placefair"), "audit", config, "--engine", "jvm"
    job = start("job", *command, "--output", output)
    wait_for(
        lambda: list(output.glob("private/state/recommendations/*")), job, "a half-written batch"
    )
    kill_tree(job)
    assert job.returncode == -signal.SIGKILL and not list(output.glob("runs/*"))

    run = fairness.audit(config, spark=spark, output=output)
    counts = json.loads(Path(run.path, "manifest.json").read_text())["rows"]
    assert (counts["checkins"]["files_reused"], counts["recommendations"]["kept"]) == (1, 1200)
    assert not list(output.glob("private/work/*")) and not list(output.rglob("_temporary"))
