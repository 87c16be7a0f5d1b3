import json
import os
import shutil
from pathlib import Path

import numpy as np
import psutil
import pytest
import threadpoolctl

import simcli
from simcli import InputError, RunError
from simcli.api import open_results, rebuild_results
from simcli.runner.execution import local_pool, scheduler
from simcli.runner.run import replay_replicate
from tests.runner.toy import ThreadCounter, ToyCell


def list_pairs(sizes, indices):
    return [(n, index) for n in sizes for index in indices]


def test_running_again_computes_nothing(run_toy, replicate_log, tables):
    run_toy()
    first = tables("out"), Path("out/manifest.json").read_bytes()
    assert replicate_log.pop_replicates() == list_pairs([2, 5], range(4))
    run_toy()
    assert replicate_log.pop_replicates() == []
    assert (tables("out"), Path("out/manifest.json").read_bytes()) == first


def test_an_extended_study_has_the_same_tables_as_a_fresh_one(run_toy, replicate_log, tables):
    run_toy(replicates=100)
    replicate_log.pop_replicates()
    run_toy(replicates=200)
    assert replicate_log.pop_replicates() == list_pairs([2, 5], range(100, 200))
    run_toy("fresh", replicates=200)
    assert tables("out") == tables("fresh")


@pytest.mark.parametrize("smaller", [1, 3, 20])
def test_fewer_replicates_delete_nothing(run_toy, replicate_log, tables, smaller):
    run_toy("fresh", replicates=smaller)
    run_toy(replicates=40)
    replicate_log.pop_replicates()
    run_toy(replicates=smaller)
    assert tables("out") == tables("fresh")
    run_toy(replicates=40)
    assert replicate_log.pop_replicates() == []


def test_a_new_size_or_swept_value_computes_only_its_own_cells(run_toy, replicate_log):
    before = run_toy(sweep={"noise.scale": [2]}).summary
    replicate_log.pop_replicates()
    after = run_toy(name="other", sample_sizes=[5, 3, 2], sweep={"noise.scale": [1, 2]}).summary
    assert replicate_log.pop_replicates() == sorted(list_pairs([5, 3, 2, 3], range(4)))
    assert after["mean"][[5, 3]].tolist() == before["mean"].tolist()


def test_a_changed_setting_reuses_no_replicate_and_deletes_none(run_toy, replicate_log):
    first = run_toy().summary["mean"]
    assert run_toy(noise={"kind": "normal", "scale": 2}).summary["mean"].equals(2 * first)
    replicate_log.pop_replicates()
    assert run_toy().summary["mean"].equals(first)
    assert replicate_log.pop_replicates() == []


def test_cells_with_equal_cache_keys_share_their_replicates(run_toy, replicate_log):
    results = run_toy(sample_sizes=[2], sweep={"replicates": [3, 6]})
    assert replicate_log.pop_replicates() == list_pairs([2], range(6))
    assert results.summary[["sweep.replicates", "replicates"]].values.tolist() == [[3, 3], [6, 6]]


def test_the_resolved_config_runs_after_its_input_file_is_deleted(run_toy, replicate_log, tables):
    Path("shift.txt").write_text("10")
    run_toy(shift="shift.txt", sweep={"noise": ["normal", {"kind": "student", "degrees": 3}]})
    Path("shift.txt").unlink()
    shutil.move("out", "moved")
    rerun = simcli.run("moved/config.yaml", "again", figures=False)
    assert tables("again") == tables("moved")
    assert rerun.summary["mean"].between(8, 12).all()
    assert rerun.config_text == Path("moved/config.yaml").read_text()


@pytest.mark.parametrize("corruption", ["truncate", "empty", "flip", "delete"])
def test_only_a_corrupt_chunk_is_recomputed(run_toy, replicate_log, tables, corruption):
    run_toy(sample_sizes=[50], replicates=40)
    expected = tables("out")
    replicate_log.pop_replicates()
    (chunk,) = Path("out/store").glob("*/0-16.npz")
    content = bytearray(chunk.read_bytes())
    if corruption == "flip":
        content[2000] ^= 1
    chunk.write_bytes(content[: {"truncate": 3000, "empty": 0}.get(corruption)])
    if corruption == "delete":
        chunk.unlink()
    run_toy(sample_sizes=[50], replicates=40)
    assert replicate_log.pop_replicates() == list_pairs([50], range(16))
    assert tables("out") == expected


def test_a_failed_replicate_stops_the_run_and_names_the_replay_command(run_toy, replicate_log):
    command = "simcli replay 'my results' --cell 0 --replicate 2 --out replay-0-2"
    with pytest.raises(RunError, match=f"(?s)the draw overflowed.*{command}"):
        run_toy("my results", hooks={"fail_at": 2})
    assert not Path("my results/summary.csv").exists()
    with pytest.raises(FloatingPointError):
        replay_replicate(open_results(Path("my results")), 0, 2, Path("replay-0-2"))
    replicate_log.pop_replicates()
    run_toy("my results")
    assert replicate_log.pop_replicates() == list_pairs([2], [2, 3]) + list_pairs([5], range(4))


def test_an_interrupted_run_covers_every_cell_and_is_reported_as_partial(run_toy, tables, capsys):
    with pytest.raises(RunError):
        run_toy(sample_sizes=[2, 3, 5], replicates=100, hooks={"fail_at": 16})
    with pytest.raises(InputError, match="unfinished"):
        simcli.load("out")
    rebuild_results(Path("out"), figures=False)
    assert "Partial results: 48 of 300" in capsys.readouterr().err
    assert simcli.load("out").partial
    run_toy("fresh", sample_sizes=[2, 3, 5], replicates=16)
    assert tables("out") == tables("fresh")


def test_a_report_uses_no_replicate_beyond_a_gap(run_toy):
    run_toy(replicates=40)
    key = open_results(Path("out")).manifest["keys"][0]
    Path("out/store", key, "0-16.npz").unlink()
    assert rebuild_results(Path("out"), figures=False).summary["cell"].tolist() == [1]


def test_a_report_rejects_an_edited_config(run_toy):
    run_toy()
    config = Path("out/config.yaml")
    config.write_text(config.read_text().replace("scale: 1", "scale: 2"))
    with pytest.raises(InputError, match="not the config that was run"):
        rebuild_results(Path("out"), figures=False)


def test_a_precision_target_stops_at_the_first_batch_that_meets_it(run_toy):
    target = {"min": 8, "max": 100, "relative_se": 0.05}
    results = run_toy(sample_sizes=[1, 10, 1000], replicates=target)
    batches = [8, 10, 13, 17, 22, 28, 35, 44, 55, 69, 87, 100]
    means = results.load_rows(1)["mean"]
    precise_counts = [
        k for k in batches if k <= len(means) and means[:k].std(ddof=1) / k**0.5 <= 0.05
    ]
    assert results.counts == [100, precise_counts[0], 8]
    assert 8 < precise_counts[0] < 100


def test_tables_depend_neither_on_the_workers_nor_on_what_was_stored(
    run_toy, replicate_log, tables
):
    study = {"replicates": {"min": 8, "max": 100, "relative_se": 0.08}}
    results = run_toy("one", **study)
    assert results.replicates["mean"].is_unique
    replicate_log.pop_replicates()
    run_toy("two", jobs=2, **study)
    assert os.getpid() not in replicate_log.read_pids()
    assert not any(map(psutil.pid_exists, replicate_log.read_pids()))
    assert len(replicate_log.pop_replicates()) == sum(results.counts)
    run_toy("prefilled", replicates=150)
    run_toy("prefilled", **study)
    assert tables("one") == tables("two") == tables("prefilled")


def test_replicates_use_one_blas_thread_and_the_callers_count_is_restored(run_toy, monkeypatch):
    monkeypatch.setattr(ToyCell, "compute_replicate", ThreadCounter.compute_replicate)
    monkeypatch.setattr(ToyCell, "build_tables", lambda _, rows: {"summary": dict(rows)})
    with threadpoolctl.threadpool_limits(2):
        assert set(run_toy().summary["threads"]) == {1}
        assert ThreadCounter.compute_replicate(None, 0) == {"threads": 2}


def test_the_worker_count_is_limited_by_free_memory(run_toy, monkeypatch, capsys):
    monkeypatch.setattr(local_pool, "get_free_memory", lambda: 5e9)
    run_toy(jobs=8, hooks={"gigabytes": 3})
    assert "on 1 worker." in capsys.readouterr().err
    with pytest.raises(InputError, match=r"needs about 6\.0 GB.*5\.0 GB"):
        run_toy("large", hooks={"gigabytes": 6})


def test_a_worker_that_dies_fails_the_run(run_toy):
    with pytest.raises(
        RunError, match=r"a worker died \(exit status 9\) in cell \d, replicates 0 to"
    ):
        run_toy(jobs=2, hooks={"exit_at": 1})


def test_chunks_respect_the_maximum_size(run_toy, monkeypatch):
    monkeypatch.setattr(scheduler, "MAX_CHUNK_BYTES", 300_000)
    run_toy(sample_sizes=[1000], replicates=200)
    assert max(path.stat().st_size for path in Path("out/store").rglob("*.npz")) < 330_000


@pytest.mark.parametrize("name", ["notes.txt", "summary.csv", "manifest.json", "figures/a.png"])
def test_a_directory_of_other_files_is_rejected_and_unchanged(run_toy, name):
    path = Path("out", name)
    path.parent.mkdir(parents=True)
    path.write_text('{"name": "mine"}')
    with pytest.raises(InputError, match="contains other files"):
        run_toy()
    assert [file for file in Path("out").rglob("*") if file.is_file()] == [path]
    assert path.read_text() == '{"name": "mine"}'


def test_results_without_a_store_can_be_loaded_and_recomputed(run_toy, tables):
    run_toy()
    published = tables("out")
    shutil.rmtree("out/store")
    assert len(simcli.load("out").summary) == 2
    with pytest.raises(InputError, match="lacks replicates"):
        simcli.load("out").curves(0)
    with pytest.raises(InputError, match="no stored replicates"):
        rebuild_results(Path("out"), figures=False)
    run_toy()
    assert tables("out") == published


@pytest.mark.parametrize("name", ["../../up", "/tmp/x", "..", "<script>", "=1+1", "é" * 200])
def test_a_study_name_cannot_escape_the_results_directory(run_toy, name):
    results = run_toy(out=None, name=name)
    assert results.folder.resolve().parent == Path("results").resolve()
    assert simcli.load(results.folder).name == name


def test_a_later_format_is_rejected(run_toy):
    manifest = run_toy().manifest
    Path("out/manifest.json").write_text(json.dumps(manifest | {"format": 99}))
    for open_directory in (run_toy, lambda: simcli.load("out")):
        with pytest.raises(InputError, match="later release"):
            open_directory()


def test_a_replay_reproduces_the_stored_replicate(run_toy):
    results = run_toy()
    replay_replicate(results, 1, 3, Path("replayed"))
    assert np.array_equal(np.loadtxt("replayed/draws.csv", skiprows=1), results.curves(1)[3])
    for cell, replicate, message in [
        (2, 0, "cell .* 1, got 2"),
        (0, 4, "0 to 3, got 4"),
        (0, 0, "other files"),
    ]:
        with pytest.raises(InputError, match=message):
            replay_replicate(results, cell, replicate, Path("replayed"))


def test_results_are_unchanged_by_a_later_run_in_their_directory(run_toy, replicate_log):
    first = run_toy(seed=1)
    loaded = simcli.load("out")
    smaller = run_toy(seed=1, replicates=2)
    last = run_toy(seed=2)
    replicate_log.pop_replicates()
    replicates = [results.replicates for results in (first, loaded, smaller)]
    assert replicate_log.pop_replicates() == []
    assert replicates[0].equals(run_toy("fresh", seed=1).replicates)
    assert replicates[1].equals(replicates[0])
    assert len(replicates[2]) == 4
    assert not last.replicates.equals(replicates[0])
    assert "seed: 1" in loaded.config_text


def test_a_file_that_the_user_saves_during_a_run_is_kept(run_toy, monkeypatch):
    build_tables = ToyCell.build_tables

    def save_file_and_build_tables(cell, rows):
        Path("out/notes.csv").write_text("mine")
        return build_tables(cell, rows)

    with monkeypatch.context() as patch:
        patch.setattr(ToyCell, "build_tables", save_file_and_build_tables)
        run_toy()
    run_toy(seed=1)
    assert Path("out/notes.csv").read_text() == "mine"


def test_a_missed_precision_target_is_logged(run_toy, capsys):
    run_toy(sample_sizes=[1000, 1], replicates={"min": 8, "max": 8, "relative_se": 0.05})
    assert "missed in 1 cell (1)" in capsys.readouterr().err


def test_a_results_directory_as_the_config_gives_the_resume_command(run_toy):
    run_toy()
    with pytest.raises(InputError, match=r"simcli run out/config\.yaml --out out"):
        simcli.run("out")


@pytest.mark.parametrize("jobs", [0, 1.5, "2"])
def test_jobs_must_be_a_positive_integer(run_toy, jobs):
    with pytest.raises(InputError, match="jobs must be"):
        run_toy(jobs=jobs)


@pytest.mark.parametrize("key", ["format", "counts", "outputs"])
def test_a_corrupt_manifest_is_reported_and_a_run_restores_it_from_the_store(
    run_toy, replicate_log, key
):
    manifest = run_toy().manifest
    replicate_log.pop_replicates()
    del manifest[key]
    Path("out/manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="no valid simcli manifest"):
        simcli.load("out")
    assert run_toy().counts == [4, 4]
    assert replicate_log.pop_replicates() == []
