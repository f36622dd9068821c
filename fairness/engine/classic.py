"""Starts Spark on a JVM. Whatever `spark-submit` or the user's Spark files set is left as it is."""

import logging
import os
import re
import shutil
import subprocess
import sys
from importlib import resources
from pathlib import Path

import psutil
from pyspark.errors import PySparkRuntimeError
from pyspark.sql import SparkSession

from fairness.engine.jvm import start_jvm
from fairness.errors import ConfigError

SUBMITTED = "PYSPARK_GATEWAY_PORT"  # Set by spark-submit.

_OLDEST_JAVA = 17
_INSTALL_JAVA = (
    f"Install Java {_OLDEST_JAVA} or 21 (`sudo apt install default-jre-headless`, or "
    "`brew install openjdk@21`), and set JAVA_HOME if it is not on PATH."
)

_EVERYWHERE = {
    "spark.app.name": "placefair",
    # Noting each expression's place in our source triples the time that it takes to build a query.
    "spark.python.sql.dataFrameDebugging.enabled": "false",
}
_ON_ONE_MACHINE = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.driver.maxResultSize": "0",  # [capacity] is the limit, and says what to do.
    "spark.sql.artifact.isolation.enabled": "false",  # Its class loader slows every query.
    "spark.sql.codegen.cache.maxEntries": "2000",
    "spark.sql.shuffle.partitions": "16",
    "spark.sql.adaptive.coalescePartitions.minPartitionSize": "2m",
}


def jvm_session(master: str | None = None, verbose: bool = False) -> SparkSession:
    is_submitted = SUBMITTED in os.environ
    if not is_submitted:
        require_java()
        _prepare_jvm(master, verbose)
    try:
        conf = start_jvm(verbose)
    except PySparkRuntimeError:
        raise ConfigError("Spark's JVM did not start. Run with --verbose to see why.") from None
    if master:
        conf.setMaster(master)
    conf.setIfMissing("spark.master", "local[*]")
    is_local = conf.get("spark.master", "").startswith("local")
    defaults = _EVERYWHERE | (_ON_ONE_MACHINE if is_local else {})
    if is_local:
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    if not is_submitted:
        conf.set("spark.ui.showConsoleProgress", "false")  # PySpark turns it on for its shell.
    elif not verbose:
        defaults["spark.log.level"] = "OFF"
    if not verbose:
        for logger in ("DataFrameQueryContextLogger", "SQLQueryContextLogger"):
            logging.getLogger(logger).disabled = True
    for key, value in defaults.items():
        conf.setIfMissing(key, value)
    return SparkSession.builder.config(conf=conf).getOrCreate()


def require_java() -> None:
    home = os.environ.get("JAVA_HOME")
    java = shutil.which(Path(home, "bin", "java") if home else "java")
    if java is None:
        where = f"JAVA_HOME ({home}) holds no Java" if home else "Java is not installed"
        raise ConfigError(f"{where}, and Spark needs it. {_INSTALL_JAVA}")
    said = subprocess.run([java, "-version"], capture_output=True, text=True, check=False)
    found = re.search(r'version "(?:1\.)?(\d+)', said.stderr + said.stdout)
    if found is None:
        raise ConfigError(f"{java} does not run, and Spark needs it. {_INSTALL_JAVA}")
    if int(found[1]) < _OLDEST_JAVA:
        raise ConfigError(f"Java {found[1]} is too old for Spark. {_INSTALL_JAVA}")


def _prepare_jvm(master: str | None, verbose: bool) -> None:
    """Through the environment, which Spark ranks below every setting of the user's."""
    third = psutil.virtual_memory().total // 3 // 2**20
    os.environ.setdefault("SPARK_DRIVER_MEMORY", f"{min(max(third, 1024), 4096)}m")
    options = [
        "-XX:+UseParallelGC",
        "-XX:-DontCompileHugeMethods",  # Else the code that checks a wide file is interpreted.
        # Native algebra gains nothing here, and complains if it is missing.
        "-Ddev.ludovic.netlib.blas.allowNative=false",
        "-Ddev.ludovic.netlib.lapack.allowNative=false",
    ]
    if (master or "local").startswith("local"):
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    if not verbose:
        quiet = resources.files("fairness.engine") / "quiet.properties"
        options.append(f"-Dlog4j2.configurationFile={Path(str(quiet)).as_uri()}")
    os.environ.setdefault("SPARK_SUBMIT_OPTS", " ".join(options))
