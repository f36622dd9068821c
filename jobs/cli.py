"""Audits the fairness of location recommenders and location-targeted ads.

Exit codes: 0 finished, 1 crashed, 2 bad config or input, 3 finished, and failed: by default, on
a breach, an incomplete night, or a release that did not pass its limits.
`status` also has 4: the night has no result.
"""

# Each command imports what it needs, so that those without Spark start quickly.

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from fairness.runtime.errors import ConfigError, InputError
from fairness.runtime.redact import redact
from fairness.runtime.versions import placefair_version
from jobs import job
from jobs.forget import add_forget_arguments, forget
from jobs.job import FAILED, FINISHED, Command
from jobs.process import ending, set_up_own_process
from jobs.status import add_status_arguments, status

_FEWEST_DEMO_USERS = 50


def demo(arguments: argparse.Namespace) -> int:
    from fairness.synthetic.city import write_city

    if arguments.users < _FEWEST_DEMO_USERS:
        raise ConfigError(f"--users must be at least {_FEWEST_DEMO_USERS}.")
    inputs = arguments.output / "inputs"
    config = write_city(inputs, arguments.users)
    print(
        f"Wrote a synthetic city of {arguments.users:,} users and its config: {config}", flush=True
    )
    audit = {**vars(arguments), "config": config, "date": None, "since": None, "exit_zero": False}
    # The breaches are planted, so finding them is the demo's success.
    job.audit(argparse.Namespace(**audit))
    return FINISHED


def example(arguments: argparse.Namespace) -> int:
    from fairness.synthetic.examples import write_example

    config = write_example(arguments.name, arguments.output or Path(arguments.name))
    print(f"Wrote synthetic files and their config. Now run: placefair audit {config}")
    return FINISHED


def check(arguments: argparse.Namespace) -> int:
    config = job.config_of(arguments)

    from fairness.pipeline.inputs import check_samples
    from fairness.runtime.engine.sql_settings import audit_settings

    with job.session(arguments, config) as spark, audit_settings(spark):
        try:
            print(redact(check_samples(spark, config)))
        except InputError as error:
            if error.preview:
                print(redact(error.preview), flush=True)
            raise
    return FINISHED


def init(arguments: argparse.Namespace) -> int:
    from fairness.ingest.onboarding.init import starter_config
    from fairness.ingest.onboarding.recognising import recognise

    config: Path = arguments.output
    if config.exists():
        raise ConfigError(f"{config} exists already. Remove it, or name another with --output.")
    files = recognise(arguments.files, arguments.encoding)
    text = starter_config(files, config.resolve().parent)
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_text(text, encoding="utf-8")
    for name in (path.name for path, file in files.items() if file.kind is None):
        print(f'"{name}" was not recognised. The config lists the inputs that it could be.')
    print(f"Wrote {config}. Read it through, then run: placefair check {config}")
    return FINISHED


def report(arguments: argparse.Namespace) -> int:
    from fairness.report.index import write_index
    from fairness.results.archive import Archive
    from fairness.results.runs import MANIFEST, REPORT
    from fairness.run import run_in
    from fairness.runtime.storage import naming_storage_errors, open_output
    from fairness.runtime.storage.full_disk import naming_full_disk

    with naming_full_disk(arguments.run), naming_storage_errors(arguments.run):
        output = open_output(arguments.run)
        run = run_in(output, arguments.date)
        folder = output.other(str(run.path))
        folder.write(REPORT, run.report().encode())
        if not output.exists(MANIFEST):
            write_index(Archive(output))
    print(f"Report: {redact(folder.location(REPORT))}")
    return FINISHED


def judge(arguments: argparse.Namespace) -> int:
    from fairness.pipeline.config.load import read_toml
    from fairness.run import open_run

    rules = read_toml(arguments.config)
    if not rules.get("limits"):
        raise ConfigError(f"{arguments.config} sets no limit. Add a [limits] section.")
    run = open_run(arguments.run, arguments.date).judge(rules["limits"], rules.get("fail_on"))
    job.show(run)
    if arguments.report:
        arguments.report.write_text(run.report(), encoding="utf-8")
    return FAILED if run.failed else FINISHED


def bundle(arguments: argparse.Namespace) -> int:
    from jobs.bundle import write_bundle

    archive = write_bundle(arguments.output)
    print(f"spark-submit --py-files {archive} {archive.with_name('nightly.py')} CONFIG")
    return FINISHED


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="placefair", description=__doc__)
    parser.add_argument("--version", action="version", version=placefair_version())
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(command: Command, does: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(command.__name__, help=does, description=does)
        sub.set_defaults(command=command)
        return sub

    def add_output(sub: argparse.ArgumentParser, default: str, metavar: str = "DIR") -> None:
        sub.add_argument(
            "--output", type=Path, default=default, metavar=metavar, help=f"default: {default}"
        )

    def add_run(sub: argparse.ArgumentParser) -> None:
        sub.add_argument("run", metavar="RUN", help="a run's folder, or an output folder")
        sub.add_argument("--date", type=job.date, help="in an output folder (default: the latest)")

    job.add_audit_arguments(add(job.audit, "run every audit that the config names"))
    job.add_config_arguments(add(check, "validate the config and a sample of each input"))

    sub = add(init, "write a starting config from your own files")
    sub.add_argument("files", nargs="+", type=Path, metavar="FILE")
    sub.add_argument("--encoding", default="utf-8", help="of text files (default: %(default)s)")
    add_output(sub, "audit.toml", "CONFIG")

    sub = add(demo, "generate a synthetic city and audit it")
    sub.add_argument("--users", type=int, default=2230, metavar="N", help="default: %(default)s")
    add_output(sub, "placefair-demo")
    job.add_spark_arguments(sub)

    sub = add(example, "write the small synthetic inputs of one of the guides")
    sub.add_argument(
        "name", metavar="NAME", help="recommender, release, campaign, offer, policy or nights"
    )
    sub.add_argument("--output", type=Path, metavar="DIR", help="default: a folder of that name")

    add_status_arguments(add(status, "say how a night ended, with the exit code that it earned"))
    add_run(
        add(report, "rebuild a stored run's report, and an output folder's index, without Spark")
    )

    sub = add(judge, "apply other limits to a stored run, without Spark")
    add_run(sub)
    sub.add_argument("config", type=Path, metavar="CONFIG", help="a TOML file with [limits]")
    sub.add_argument("--report", type=Path, metavar="FILE", help="write the report under them")

    add_forget_arguments(add(forget, "remove users from private/, and keep them out from now on"))
    add_output(add(bundle, "build what spark-submit --py-files needs"), "dist")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    is_own_process = argv is None
    if is_own_process:
        set_up_own_process()
    arguments = _parser().parse_args(argv)
    code = job.exit_code(arguments.command, arguments)
    return ending(code) if is_own_process else code


if __name__ == "__main__" and (code := main()):
    sys.exit(code)
