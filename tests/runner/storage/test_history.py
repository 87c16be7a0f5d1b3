"""No output in a results directory is deleted or overwritten."""

import errno
import itertools
import json
import shutil
from pathlib import Path
from typing import override

import filelock
import pytest

import simcli
from simcli import InputError, RunError
from simcli.api import open_results, read_study, rebuild_results
from simcli.runner.execution import worker
from simcli.runner.run import replay_replicate, run_study
from simcli.runner.storage import format1, history
from simcli.runner.storage.output_directory import lock_output_directory
from tests.runner.toy import ToyCell, ToyStudy


def write_figure(results):
    (results.folder / "figures").mkdir()
    (results.folder / "figures/mean.png").write_text(str(results.summary["mean"].sum()))


def run_with_figure(**keys):
    with lock_output_directory(Path("out")):
        study = read_study({"kind": "toy", "sample_sizes": [2], **keys})
        return run_study(ToyStudy(), study, Path("out"), 1, None, write_figure)


def read_files(directory):
    return {path.name: path.read_bytes() for path in Path(directory).glob("[!.]*.*")}


def test_a_failed_run_keeps_the_outputs_and_can_be_replayed_and_reported(run_toy):
    run_toy()
    before = read_files("out")
    with pytest.raises(RunError, match="replay out/history/unfinished --cell 0 --replicate 2"):
        run_toy(seed=1, hooks={"fail_at": 2})
    assert read_files("out") == before
    with pytest.raises(FloatingPointError):
        replay_replicate(open_results(Path("out/history/unfinished")), 0, 2, Path("again"))
    assert rebuild_results(Path("out"), figures=False).counts == [2, 0]
    assert read_files("out/history/1") == before


def test_a_report_skips_a_run_that_stored_nothing(run_toy):
    run_toy()
    with pytest.raises(RunError):
        run_toy(seed=1, hooks={"fail_at": 0})
    assert rebuild_results(Path("out"), figures=False).counts == [4, 4]
    run_toy(seed=2)
    assert "seed: 1" in Path("out/history/1/config.yaml").read_text()


def test_an_earlier_config_loads_and_runs_again_from_the_history(run_toy, replicate_log, capsys):
    Path("shift.txt").write_text("10")
    first = run_toy(shift="shift.txt").summary
    Path("shift.txt").unlink()
    run_toy(seed=1)
    assert "had another config" in capsys.readouterr().err
    replicate_log.pop_replicates()
    assert simcli.load("out/history/1").curves(0).shape == (4, 2)
    assert simcli.run("out/history/1/config.yaml", "out", figures=False).summary.equals(first)
    assert replicate_log.pop_replicates() == []
    with pytest.raises(InputError, match="is a history entry"):
        run_toy("out/history/1")


@pytest.mark.parametrize("is_symlink", [False, True])
@pytest.mark.parametrize("seed", [0, 1])
def test_an_edited_figure_is_moved_to_the_history(capsys, is_symlink, seed):
    if is_symlink:
        Path("paper").mkdir()
        Path("out").mkdir()
        Path("out/figures").symlink_to("../paper")
    run_with_figure()
    run_with_figure()
    assert not Path("out/history").exists()
    Path("out/figures/mean.png").write_text("edited")
    Path("out/figures/user.png").write_text("user")
    run_with_figure(seed=seed)
    assert Path("out/history/1/figures/mean.png").read_text() == "edited"
    assert Path("out/figures/user.png").read_text() == "user"
    assert "out/history/1" in capsys.readouterr().err


@pytest.mark.parametrize("missing_name", ["manifest.json", "store"])
def test_tables_without_a_manifest_or_store_are_archived_together(run_toy, tables, missing_name):
    run_toy()
    before = tables("out")
    Path("out", missing_name).rename("lost")
    run_toy(seed=1)
    assert tables("out/history/1") == before


def test_a_truncated_missing_or_misspelt_table_is_rejected_with_the_cause(run_toy):
    expected = run_toy().summary
    summary = Path("out/summary.csv")
    summary.write_text("".join(summary.read_text().splitlines(keepends=True)[:-1]))
    Path("out/totals.csv").unlink()
    for name, message in [
        ("summary", "truncated"),
        ("totals", "missing"),
        ("sumary", "mean summary"),
    ]:
        with pytest.raises(InputError, match=message):
            simcli.load("out").table(name)
    assert rebuild_results(Path("out"), figures=False).summary.equals(expected)


@pytest.mark.parametrize("move_count", range(9))
def test_a_replacement_interrupted_at_any_step_leaves_the_old_results_readable(
    run_toy, monkeypatch, move_count
):
    before = run_toy().replicates
    move = shutil.move
    allowed_moves = iter(range(move_count + 2))  # recording the run takes two moves

    def move_or_fail(source, target):
        if next(allowed_moves, None) is None:
            raise OSError(errno.EIO, "Input/output error")
        move(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(history.shutil, "move", move_or_fail)
        with pytest.raises(RunError):
            run_toy(seed=1)
    assert simcli.load("out").replicates.equals(before)
    assert simcli.load("out").study.resolved["seed"] == 0
    assert run_toy(seed=1).replicates.equals(run_toy("fresh", seed=1).replicates)


def test_the_manifest_lists_every_set_of_versions_that_computed_replicates(run_toy, monkeypatch):
    versions = worker.get_versions()
    run_toy()
    monkeypatch.setattr(worker, "get_versions", lambda: versions | {"numpy": "99"})
    recorded = run_toy(replicates=8).manifest["replicate_versions"]
    assert sorted(item["numpy"] for item in recorded) == [versions["numpy"], "99"]


def read_stored_summary(results, cell_index):
    summaries = format1.iter_summaries(results.manifest, results.folder, results.folder)
    return next(itertools.islice(summaries, cell_index, None))


def test_format_1_keeps_its_summary_its_versions_and_its_files_over_repeated_reports():
    directory = Path(shutil.copytree(Path(__file__).parents[2] / "studies/stored/format-1", "old"))
    before = read_files(directory)
    row = read_stored_summary(simcli.load(directory), 3)
    for _ in range(2):
        results = rebuild_results(directory, figures=False)
        assert json.dumps(read_stored_summary(results, 3)) == json.dumps(row)
    assert row["cell"] == 3
    versions = json.loads(before["manifest.json"])["versions"]
    assert results.manifest["replicate_versions"] == [versions]
    assert read_files(directory / "history/1") == before


def test_a_file_system_without_locks_uses_a_lock_file_and_reports_a_stale_one(run_toy, monkeypatch):
    class UnsupportedLock(filelock.FileLock):
        @override
        def acquire(self, *_, **__):
            raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(filelock, "FileLock", UnsupportedLock)
    assert run_toy().counts == [4, 4]
    Path("out/.simcli.busy").write_text("1\nanother-host\n")
    with pytest.raises(InputError, match=r"delete .*\.simcli\.busy"):
        run_toy()


def test_a_replay_on_a_full_disk_fails_and_can_be_retried(run_toy, monkeypatch):
    def fail_with_full_disk(cell, replicate_index, directory, options):
        (directory / "fit.png").touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(ToyCell, "replay_replicate", fail_with_full_disk)
    with pytest.raises(RunError, match="cannot write to again: No space"):
        replay_replicate(run_toy(), 0, 0, Path("again"))
    assert not list(Path("again").iterdir())


def test_the_original_of_a_config_edited_in_place_is_archived(run_toy):
    original = run_toy().config_text
    Path("out/config.yaml").write_text(original.replace("seed: 0", "seed: 1"))
    simcli.run("out/config.yaml", "out", figures=False)
    assert Path("out/history/1/config-as-run.yaml").read_text() == original
