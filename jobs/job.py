"""What every entry point shares: its arguments, its messages and its exit code."""

import argparse
import datetime as dt
import gc
import logging
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from fairness.engine.kinds import Engine
from fairness.errors import ConfigError, InputError, PlacefairError
from fairness.redact import redact

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from fairness.config.model import Config
    from fairness.run import Run

FINISHED, CRASHED, BAD_INPUT, BREACHED = 0, 1, 2, 3

Command = Callable[[argparse.Namespace], int]


def add_spark_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--engine",
        choices=["auto", *Engine],
        default="auto",
        help="default: embedded, unless it is absent or the run asks for Spark",
    )
    parser.add_argument("--master", help="a Spark master URL (default: local, or spark-submit's)")
    parser.add_argument("--remote", metavar="URL", help="a Spark Connect server, as sc://HOST:PORT")
    parser.add_argument("--verbose", action="store_true", help="show the engine's own log")


def add_config_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", help="a TOML file")
    parser.add_argument(
        "--date", type=date, help="the last day audited (default: the config's, or yesterday)"
    )
    parser.add_argument("--output", metavar="DIR", help="a folder or URI (default: the config's)")
    add_spark_arguments(parser)


def add_audit_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument(
        "--since", type=date, help="backfill: audit each day from this one to --date"
    )


def date(text: str) -> dt.date:
    try:
        return dt.date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a date such as 2026-01-31") from None


def config_of(arguments: argparse.Namespace) -> "Config":
    from fairness.config.load import load_config
    from fairness.settings import absolute

    return load_config(arguments.config, date=arguments.date, output=absolute(arguments.output))


def session(
    arguments: argparse.Namespace, config: "Config"
) -> AbstractContextManager["SparkSession"]:
    from fairness.engine.launch import Launch
    from fairness.pipeline.inputs import needs_jvm

    launch = Launch(arguments.engine, arguments.master, arguments.remote, arguments.verbose)
    return launch.session(needs_jvm(config))


def audit(arguments: argparse.Namespace, only: str | None = None) -> int:
    config = config_of(arguments)
    last = config.last_day
    first = arguments.since or last
    if first > last:
        raise ConfigError(f"--since {first} is after the last day audited, {last}.")

    # Imported late, so that --help and a bad config answer at once.
    from fairness.pipeline.night import run_night
    from fairness.webhook import notify

    failed, refused = False, []
    with session(arguments, config) as spark:
        for offset in range((last - first).days + 1):
            night = config.model_copy(update={"date": first + dt.timedelta(days=offset)})
            try:
                run = run_night(spark, night, only=only)
            except InputError as error:
                if first == last:
                    raise
                print(f"placefair: {night.date}: {redact(str(error))}", file=sys.stderr)
                refused.append(str(night.date))
                continue
            show(run)
            print(f"Report: {redact(str(run.path))}/report.html")
            if config.webhook:
                notify(run, config.webhook)
            failed |= run.failed
    if refused:
        raise InputError(f"The backfill has no run for {', '.join(refused)}; see above for why.")
    return BREACHED if failed else FINISHED


def show(run: "Run") -> None:
    from jobs.terminal import print_run

    print_run(run.summary(), run.measurements, run.manifest)


def exit_code(command: Command, arguments: argparse.Namespace) -> int:
    _show_progress()
    gc.set_threshold(100_000)  # Loading the libraries makes millions of objects, and no garbage.
    try:
        return command(arguments)
    except PlacefairError as error:
        print(f"placefair: {redact(str(error))}", file=sys.stderr)
        return BAD_INPUT
    except Exception:
        print(redact(traceback.format_exc()), file=sys.stderr)
        print("placefair: crashed. Earlier results are as they were.", file=sys.stderr)
        return CRASHED


def run_job(
    description: str | None,
    add_arguments: Callable[[argparse.ArgumentParser], None],
    command: Command,
) -> None:
    parser = argparse.ArgumentParser(description=description)
    add_arguments(parser)
    sys.exit(exit_code(command, parser.parse_args()))


class _Elapsed(logging.Formatter):
    def __init__(self) -> None:
        super().__init__()
        self._start = time.time()

    def format(self, record: logging.LogRecord) -> str:
        minutes, seconds = divmod(int(record.created - self._start), 60)
        return f"[{minutes:2}:{seconds:02}] {redact(record.getMessage())}"


def _show_progress() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Elapsed())
    logger = logging.getLogger("placefair")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
