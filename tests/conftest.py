import gc
import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).resolve().parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
os.environ["PYSPARK_PYTHON"] = sys.executable
# gRPC reads this once, and a test may use it before any embedded session has.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
# Each worker has one core, on which the idle threads of BLAS would only spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# These start first, so that the workers end together.
LONGEST_FILES = ("test_examples.py", "test_real_data.py", "test_page.py", "test_formats.py")


@pytest.fixture(scope="session")
def embedded():
    from fairness.runtime.engine.embedded import embedded_session

    with embedded_session() as session:
        yield session


@pytest.fixture(scope="session")
def spark(request):
    """The embedded engine, unless the test is marked `jvm` or `each_engine`."""
    from fairness.runtime.engine.sql_settings import in_mode_of

    session = request.getfixturevalue(request.param)
    with in_mode_of(session):
        session.conf.set("spark.sql.session.timeZone", "UTC")
        yield session


@pytest.fixture(scope="session")
def jvm(tmp_path_factory):
    """One lazy session, set up to start queries quickly, since every test's data is tiny."""
    from pyspark.sql import SparkSession

    os.environ.pop("SPARK_CONNECT_MODE_ENABLED", None)
    session = (
        SparkSession.builder.master("local[2]")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.memory", "3g")
        .config(
            "spark.driver.extraJavaOptions",
            "-XX:TieredStopAtLevel=1 -XX:+UseParallelGC -XX:ReservedCodeCacheSize=512m",
        )
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.python.sql.dataFrameDebugging.enabled", "false")
        .config("spark.sql.artifact.isolation.enabled", "false")
        .config("spark.sql.codegen.cache.maxEntries", "4000")
        .config("spark.sql.constraintPropagation.enabled", "false")
        .config("spark.sql.ui.explainMode", "simple")
        .config("spark.sql.shuffle.partitions", "1")
        .config("spark.sql.session.timeZone", "UTC")
        .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
        .getOrCreate()
    )
    session.sparkContext.setLogLevel("OFF")
    yield session
    session.stop()


@pytest.fixture(scope="module")
def no_report():
    """For files that store runs and never read their pages, which take a fifth of a night."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fairness.run.Run.report", lambda _: "")
        yield


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("PLACEFAIR_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public data sets are absent; set PLACEFAIR_DATA to their folder")
    return folder


def pytest_generate_tests(metafunc):
    if "spark" not in metafunc.fixturenames:
        return
    # A test's own mark outranks its module's.
    marks = {mark.name: mark for mark in reversed(list(metafunc.definition.iter_markers()))}
    engines = [] if "jvm" in marks else ["embedded"]
    if mark := marks.get("jvm") or marks.get("each_engine"):
        long = [pytest.mark.long] if mark.kwargs.get("long_on_jvm") else []
        engines.append(pytest.param("jvm", marks=[pytest.mark.jvm, *long]))
    metafunc.parametrize("spark", engines, indirect=True, scope="session")


def pytest_collection_modifyitems(items):
    for item in items:
        if {"spark", "embedded"} & set(item.fixturenames) or item.get_closest_marker("jvm"):
            item.add_marker(pytest.mark.slow)
        # One worker takes every JVM test, so that only one JVM has to warm up and stay in memory.
        group = "jvm" if item.get_closest_marker("jvm") else item.nodeid.partition("::")[0]
        item.add_marker(pytest.mark.xdist_group(group))
    items.sort(key=turn_of)


def turn_of(item):
    """Tests that start JVMs of their own end before the shared one starts."""
    if item.get_closest_marker("jvm"):
        return 1 if {"spark", "jvm"} & set(item.fixturenames) else 0
    return 2 if item.path.name in LONGEST_FILES else 3


def pytest_collection_finish():
    """The modules and the tests live to the end, so the collector need not walk them again."""
    gc.freeze()
    gc.set_threshold(20_000)
