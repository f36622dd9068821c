"""Sail, inside this process. It needs no Java and starts in a moment."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import cast

import pyspark
from pyspark.sql import SparkSession

from fairness.runtime.engine.environment import CONNECT_MODE, with_variables
from fairness.runtime.engine.memory import total_memory
from fairness.runtime.engine.scratch import Scratch
from fairness.runtime.errors import ConfigError

_FIRST_UNKNOWN_PYSPARK = (4, 3)  # Sail refuses the clients that are newer than itself.
_NEEDED = ("pysail", "grpc", "grpc_status", "zstandard")
_CHANNEL_OPTIONS = {
    "grpc.enable_http_proxy": 0,  # A proxy that the environment names could not reach this port.
    "grpc.client_idle_timeout_ms": 2**31 - 1,  # Never. Else it hangs up after 30 idle minutes.
    "grpc.compression_enabled_algorithms_bitset": 1,  # None. Else Sail gzips every result.
}
_our_sessions: set[str] = set()


def why_unavailable() -> str | None:
    if not all(map(find_spec, _NEEDED)):
        return "it is not installed; install placefair with the extra [embedded]"
    if tuple(map(int, pyspark.__version__.split(".")[:2])) >= _FIRST_UNKNOWN_PYSPARK:
        return f"it cannot work with PySpark {pyspark.__version__}, only with 4.0 to 4.2"
    return None


@contextmanager
def embedded_session(verbose: bool = False) -> Iterator[SparkSession]:
    """It leaves the environment as it was, so the caller can go on to use Spark."""
    import grpc
    from pysail.spark import SparkConnectServer
    from pyspark.sql.connect.client import DefaultChannelBuilder
    from pyspark.sql.connect.session import SparkSession as ConnectSession

    from fairness.runtime.engine.own_port import STRANGER, OwnPort

    with ExitStack() as stack:
        scratch, started = Scratch(), time.time_ns() // 1000
        stack.callback(scratch.remove)
        with with_variables(_server_settings(scratch.path, verbose)):
            server = SparkConnectServer("127.0.0.1", 0)
            server.start()
        stack.callback(server.stop)
        address = cast(tuple[str, int], server.listening_address)
        builder = DefaultChannelBuilder("sc://{}:{}".format(*address), [*_CHANNEL_OPTIONS.items()])
        # gRPC's handlers abort one forked child in fifty, such as a JVM that is started later.
        with with_variables({CONNECT_MODE: "1", "GRPC_ENABLE_FORK_SUPPORT": "0"}):
            channel = stack.enter_context(builder.toChannel())
            port = OwnPort(address, channel, scratch.path) if sys.platform == "linux" else None
            if port:
                stack.callback(port.close)
                port.admit_client()
                channel = grpc.intercept_channel(channel, port)
            builder.toChannel = lambda: channel  # type: ignore[method-assign]
            session = ConnectSession.builder.channelBuilder(builder).create()
            # Else PySpark walks the stack for each expression, which Sail has no use for.
            session.conf.set("spark.python.sql.dataFrameDebugging.enabled", "false")
            _our_sessions.add(session.session_id)
            spark = cast(SparkSession, session)
            stack.callback(_stop, spark)
            if _has_other_sessions(spark, started):
                raise ConfigError(STRANGER)
        yield spark


def _has_other_sessions(spark: SparkSession, since_micros: int) -> bool:
    """Sail lists those of all servers in this process, also of clients that have left again."""
    sessions = spark.table("system.session.sessions")
    new = sessions.where(f"unix_micros(created_at) >= {since_micros}")
    return new.where(~new["session_id"].isin(list(_our_sessions))).count() > 0


def _server_settings(scratch: Path, verbose: bool) -> dict[str, str]:
    defaults = {
        "RUST_LOG": "info" if verbose else "off",
        "SAIL_EXECUTION__BATCH_SIZE": "32768",
        # Past this, sorts and aggregates spill to disk.
        "SAIL_RUNTIME__MEMORY_POOL__TYPE": "greedy",
        "SAIL_RUNTIME__MEMORY_POOL__GREEDY__MAX_SIZE": str(total_memory() // 2),
        "SAIL_RUNTIME__TEMPORARY_FILES__PATHS": json.dumps([str(scratch)], ensure_ascii=False),
        # The solvers can work for hours between two queries.
        "SAIL_SPARK__SESSION_TIMEOUT_SECS": str(7 * 86_400),
        "SAIL_PARQUET__COMPRESSION": "snappy",
    }
    chosen = {name: os.environ.get(name, value) for name, value in defaults.items()}
    return chosen | {"SAIL_MODE": "local"}  # The other modes open more ports.


def _stop(spark: SparkSession) -> None:
    with with_variables({CONNECT_MODE: "1", "SPARK_REMOTE": None}):  # Stopping unsets both.
        spark.stop()
