import datetime as dt
import itertools
import json
import multiprocessing
import shutil
import signal
import threading

import pandas as pd
import pytest

import fairness
from fairness.results import leases
from fairness.results.archive import Archive, private_beside
from fairness.results.leases import live_runs
from fairness.runtime.storage import open_folder
from fairness.tables import DETAILS
from tests.results.publishing import DAY, FailingFolder, publish


@pytest.fixture(scope="module")
def processes():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "pyarrow.pandas_compat"])
    return context


def value_of(root):
    return fairness.open_run(root, DAY).measurements["value"].item()


def assert_tidy(root, values):
    assert list(pd.read_parquet(root / "history")["value"]) == values
    assert len(list(root.glob("runs/*"))) == len(list(root.glob("private/runs/*"))) == len(values)
    assert not list(root.glob("history/.*")) and not list(root.glob("private/leases/[!.]*"))


def test_a_rerun_replaces_its_date_and_nothing_else(tmp_path):
    (tmp_path / "runs" / "2026-01-02_notes").mkdir(parents=True)
    for value, date in ((1, DAY - dt.timedelta(1)), (2, DAY), (3, DAY)):
        publish(open_folder(tmp_path), value, date)
    (tmp_path / "runs" / "2026-01-02_notes").rmdir()
    assert_tidy(tmp_path, [1, 3])


def kill_at(root, nth):
    publish(FailingFolder(root, nth, "kill"), 2)


@pytest.mark.slow
def test_a_kill_at_every_step_leaves_a_whole_result(tmp_path, processes):
    seen, before = [], tmp_path / "before"
    publish(open_folder(before), 1)
    # The detail tables are written alike, in two steps each, so the first and last stand for all.
    for nth in itertools.chain(range(8), itertools.count(2 * len(DETAILS) + 2)):
        root = shutil.copytree(before, tmp_path / str(nth))
        process = processes.Process(target=kill_at, args=(root, nth))
        process.start()
        process.join()
        if process.exitcode == 0:
            break
        assert process.exitcode == -signal.SIGKILL
        seen.append(value_of(root))
        assert pd.read_parquet(root / "history")["value"].item() in (1, seen[-1])
        publish(open_folder(root), 9, DAY + dt.timedelta(1))
        assert_tidy(root, [seen[-1], 9])
    assert seen == sorted(seen) and set(seen) == {1, 2}


@pytest.mark.parametrize("nth", [2, 9, 19])
def test_a_full_disk_leaves_the_earlier_result(tmp_path, nth):
    publish(open_folder(tmp_path), 1)
    with pytest.raises(OSError, match="No space"):
        publish(FailingFolder(tmp_path, nth, "fill"), 2)
    assert_tidy(tmp_path, [1])


def test_a_disk_that_fills_after_the_manifest_keeps_the_run(tmp_path):
    publish(open_folder(tmp_path), 1)
    files = len(DETAILS) + 7  # With the notes, lease, a private table, report and manifest.
    publish(FailingFolder(tmp_path, 2 * files, "fill"), 2)
    assert value_of(tmp_path) == 2 and pd.read_parquet(tmp_path / "history")["value"].item() == 1
    publish(open_folder(tmp_path), 3, DAY + dt.timedelta(1))
    assert_tidy(tmp_path, [2, 3])


def publish_often(root, value):
    for _ in range(8):
        publish(open_folder(root), value)


@pytest.mark.slow
def test_runs_at_once_leave_one_result(tmp_path, processes):
    running = [
        processes.Process(target=publish_often, args=(tmp_path, value)) for value in range(3)
    ]
    for process in running:
        process.start()
    for process in running:
        process.join()
    assert [process.exitcode for process in running] == [0, 0, 0]
    assert_tidy(tmp_path, [value_of(tmp_path)])


def test_a_lease_from_another_host_lasts_until_it_expires(tmp_path):
    folder, now = open_folder(tmp_path), dt.datetime.now().timestamp()
    for name, renewed in (("fresh", now), ("stale", now - 7200)):
        lease = {"host": "elsewhere", "process": 0, "renewed": renewed}
        folder.write(f"private/leases/{name}", json.dumps(lease).encode())
    folder.write("private/leases/damaged", b"")
    assert live_runs(folder) == {"fresh"}


def test_a_listing_that_overlaps_a_renewal_still_finds_the_run(tmp_path, monkeypatch):
    holder, tidier = open_folder(tmp_path), open_folder(tmp_path)

    def only_what_lasts(path):
        before = holder.names(path)
        leases._renew(holder, "run")
        return [name for name in holder.names(path) if name in before]

    monkeypatch.setattr(tidier, "names", only_what_lasts)
    with leases.lease(holder, "run"):
        assert [live_runs(tidier) for _ in range(4)] == [{"run"}] * 4
        assert len(holder.names("private/leases")) == 2
    assert not holder.names("private/leases")


def test_a_lease_is_renewed_while_it_is_held(tmp_path, monkeypatch):
    renewals, renew = threading.Semaphore(0), leases._renew
    monkeypatch.setattr(leases, "_RENEW_SECONDS", 0.001)
    monkeypatch.setattr(leases, "_renew", lambda *held: (renew(*held), renewals.release()))
    with leases.lease(open_folder(tmp_path), "run"):
        assert all(renewals.acquire(timeout=60) for _ in range(3))


def test_a_single_audit_keeps_its_users_under_private(tmp_path):
    archive = Archive(open_folder(tmp_path), "ads")
    private = archive.folder.location(archive.private_path("x"))
    assert private.startswith(str(tmp_path / "private"))
    run = open_folder(archive.folder.location(archive.run_path("x")))
    assert private_beside(run).root == private


def test_retention_removes_private_files_and_keeps_results(tmp_path):
    folder = open_folder(tmp_path)
    publish(folder, 1, DAY - dt.timedelta(1))
    folder.write(f"{Archive(folder).refused_path(folder.names('runs')[0])}/rows", b"")
    publish(folder, 2, DAY, keep_private_from=DAY)
    assert not folder.names("private/refused")
    assert [name[:10] for name in folder.names("private/runs")] == [str(DAY)]
    assert len(Archive(folder).current()) == 2


def test_a_newer_format_is_refused(tmp_path):
    publish(open_folder(tmp_path), 1)
    [manifest] = tmp_path.glob("runs/*/manifest.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    with pytest.raises(fairness.PlacefairError, match="Upgrade placefair"):
        fairness.open_run(tmp_path)
