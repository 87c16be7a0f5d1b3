"""Plug-ins, through the commands and through Python."""

import os
import re
import shlex
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import simcli
from simcli import InputError, RunError, api, plugins
from simcli.api import read_study
from simcli.cli import main
from simcli.runner.storage.store import compute_cache_key
from simcli.studies.boosting.measures.plugin import RESERVED_NAMES
from simcli.studies.boosting.report.tables import build_contents

PAGE = (Path(simcli.__file__).parent.parent / "docs/plugins.md").read_text("utf-8")
DOCUMENTED_FILES = dict(re.findall(r'^```\w+ title="(.*?)"\n(.*?)^```', PAGE, re.M | re.S))
PLUGIN_SOURCE = """import numpy as np
import simcli

@simcli.register_function
def slope(X):
    return X[:, 0]

@simcli.register_measure
def mistakes(F, p, weights):
    return weights @ np.where(F >= 0, 1 - p, p)
"""
LINEAR_DISTRIBUTION = {"dimension": 1, "probability": "slope(x)"}
SMALL_CONFIG = {
    "distribution": LINEAR_DISTRIBUTION,
    "sample_sizes": [40],
    "rounds": 20,
    "replicates": 4,
}
YAML = f"{SMALL_CONFIG | {'measures': ['mistakes']}}"


@pytest.fixture(autouse=True)
def _write_files(_register_toy_study_and_change_directory):
    Path("mine.py").write_text(PLUGIN_SOURCE)
    Path("c.yaml").write_text(YAML)


def invoke_command(line):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


def run_study(config="c.yaml", out="out", plugin="mine.py", jobs=1, **options):
    return simcli.run(config, out, jobs=jobs, figures=False, plugins=[plugin], **options)


def edit_plugin(old, new):
    Path("mine.py").write_text(PLUGIN_SOURCE.replace(old, new))


def test_a_measure_receives_the_fit_and_the_true_probabilities_at_weighted_points():
    results = run_study()
    assert results.summary["bayes_error"][0] == pytest.approx(1 / 4)
    np.testing.assert_allclose(
        results.path[["mistakes", "mistakes_se"]], results.path[["pe", "pe_se"]]
    )


def test_each_command_names_the_missing_option_and_loads_no_plugin_itself():
    edit_plugin("import simcli", "import simcli; open('ran', 'w').close()")
    assert "--plugin" in invoke_command("check c.yaml").stderr
    assert "--plugin" in invoke_command("run c.yaml distribution.probability=x1").stderr
    assert invoke_command("check c.yaml --plugin mine.py").exit_code == 0
    assert invoke_command("run c.yaml --plugin mine.py --no-figures --out out").exit_code == 0
    Path("ran").unlink()
    plugins._OBJECT_CACHE.clear()

    assert "mistakes" in simcli.load("out").path
    replay = "replay out --cell 0 --replicate 1 --out again"
    for line in "report out", replay, "run out/config.yaml --out out":
        result = invoke_command(line)
        assert (result.exit_code, "--plugin" in result.stderr) == (2, True)
    assert not Path("ran").exists()
    for line in "report out", replay:
        assert invoke_command(f"{line} --plugin mine.py").exit_code == 0
    assert Path("out/figures/measure_mistakes.png").exists()
    assert "Mistakes" in Path("out/plugins.tex").read_text()
    assert "mistakes" in Path("again/path.csv").read_text()


def test_an_edit_reuses_no_stale_results_and_the_version_that_ran_is_kept():
    run_study()
    edit_plugin("X[:, 0]", "X[:, 0] / 3")
    assert run_study(out="other").summary["bayes_error"][0] == pytest.approx(1 / 6)
    result = invoke_command("report out --plugin mine.py")
    assert "mine.py differs from it" in result.stderr
    copy_path = result.stderr.split()[-1]
    cell = simcli.load("out", [copy_path]).entries[0].cell
    assert cell.build_check_record()["bayes_error"] == pytest.approx(1 / 4)
    assert run_study().summary["bayes_error"][0] == pytest.approx(1 / 6)


def test_only_the_cells_that_use_a_plugin_depend_on_it():
    cases = {
        "none": {},
        "function": {"distribution": LINEAR_DISTRIBUTION},
        "measure": {"measures": "mistakes"},
    }
    config = SMALL_CONFIG | {
        "distribution": LINEAR_DISTRIBUTION | {"probability": "x1"},
        "sweep": {"case": cases},
    }

    def compute_keys():
        return [
            compute_cache_key(entry.cell) for entry in read_study(config, plugins="mine.py").entries
        ]

    before = compute_keys()
    Path("mine.py").write_text(PLUGIN_SOURCE + "# a comment\n")
    assert [old == new for old, new in zip(before, compute_keys(), strict=True)] == [
        True,
        False,
        False,
    ]
    assert compute_cache_key(read_study(config | {"sweep": None}).entries[0].cell) == before[0]


def test_a_plugin_is_invisible_to_other_runs_and_threads():
    run_study()
    with pytest.raises(InputError, match="no function slope"):
        simcli.run(SMALL_CONFIG, "other")
    Path("yours.py").write_text(PLUGIN_SOURCE.replace("X[:, 0]", "X[:, 0] / 3"))
    barrier = threading.Barrier(2, timeout=60)

    def compute_bayes_error(file):
        with plugins.activate_plugins(plugins.read_plugins(file)):
            barrier.wait()
            bayes_error = simcli.Distribution(**LINEAR_DISTRIBUTION).bayes_error()[0]
            barrier.wait()
        return bayes_error

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(compute_bayes_error, ["mine.py", "yours.py"])) == pytest.approx(
            [1 / 4, 1 / 6]
        )


def test_a_study_rejects_a_function_that_has_no_file(monkeypatch):
    monkeypatch.setattr("simcli.formula.registry.REGISTERED", {})
    exec(PLUGIN_SOURCE, {})
    with pytest.raises(InputError, match="slope is registered outside any plug-in"):
        read_study(SMALL_CONFIG)


@pytest.mark.parametrize("condition", ["True", "len(set(F)) > 3"])
@pytest.mark.parametrize("jobs", [1, 2])
def test_an_exception_gives_its_traceback_and_a_replay_that_reproduces_it(condition, jobs):
    edit_plugin(
        "    return weights",
        f"    if {condition}:\n        raise KeyError('lost')\n    return weights",
    )
    with pytest.raises(RunError) as failure:
        run_study(jobs=jobs)
    pattern = (
        r"File \"mine.py\", line 11, in mistakes\n +raise KeyError\('lost'\)\nKeyError: 'lost'"
    )
    assert re.search(rf"last\):\n +{pattern}", str(failure.value))
    replayed = invoke_command(str(failure.value).rpartition("  simcli ")[2])
    assert (replayed.exit_code, bool(re.search(pattern, replayed.stderr))) == (1, True)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("return weights @", "return weights *", "mistakes must return .*shape"),
        ("return weights @", "weights @", "mistakes must return .*None"),
        ("return X[:, 0]", "return X[:2, 0]", "slope must return a value for each row"),
        ("def slope", "def sin", "mine.py: formulas have a function sin already"),
        ("def slope(X):", "def slope(X)", '(?s)failed to load.*"mine.py", line 5'),
        ("import numpy", "import nunpy", "(?s)failed to load.*line 1.*No module named 'nunpy'"),
        ("import numpy as np", "raise SystemExit(0)", "failed to load"),
        ("import simcli", "import simcli; simcli.run('c.yaml')", "__main__"),
        ("import simcli", "import simcli; simcli.register_measure(lambda: 0)", "with def"),
        ("register_function", "register_classifier", "with class"),
        ("register_function\ndef slope", "register_measure\ndef mistakes", "registered twice"),
    ],
)
def test_an_invalid_plugin_is_rejected_with_the_cause(old, new, message):
    edit_plugin(old, new)
    with pytest.raises(InputError, match=message):
        run_study()


def test_conflicting_and_missing_files_are_named():
    Path("yours.py").write_text(PLUGIN_SOURCE + "\n")
    with pytest.raises(InputError, match=r"mine.py and yours.py both register a function slope"):
        read_study("c.yaml", plugins=["mine.py", "./mine.py", "yours.py"])
    with pytest.raises(InputError, match=r"cannot read the plug-in min.py: No such file"):
        read_study("c.yaml", plugins="min.py")


def test_a_measure_cannot_take_the_name_of_a_column():
    measures = ["log_loss", "brier", "calibration", "margins", "diagnostics"]
    keys = {"sample_sizes": [40, "inf"], "population": {"rounds": 5, "nodes": 64}, "stopping": "cv"}
    results = run_study(
        SMALL_CONFIG | keys | {"measures": measures, "sweep": {"booster": ["adaboost", "hedge"]}}
    )
    names = {
        *results.path,
        *measures,
        *(name for cell in range(4) for name in results.load_rows(cell)),
    }
    assert [name for name in names if not RESERVED_NAMES.fullmatch(name)] == []
    edit_plugin("def mistakes", "def brier")
    with pytest.raises(InputError, match=r"brier.*mine.py"):
        run_study(SMALL_CONFIG | {"measures": "brier"})


@pytest.fixture
def documented_files():
    """Write the plug-in and the config of docs/plugins.md."""
    for name, text in DOCUMENTED_FILES.items():
        Path(name).write_text(text)


def test_the_documented_example_runs_and_replays(documented_files):
    (line,) = re.findall(r"^simcli (run .*)", PAGE, re.M)
    assert invoke_command(f"{line} replicates=2 --no-figures").exit_code == 0
    results = simcli.load("results/study", ["mine.py"])
    assert results.path.groupby("classifier")["sharpness"].count().to_dict() == {
        "boosting": 100,
        "centroids": 2,
    }
    X, z = results.sample(cell=2, replicate=1)
    projection = (X - X.mean(axis=0)) @ (X[z > 0].mean(axis=0) - X[z < 0].mean(axis=0))
    assert np.corrcoef(results.fit(2, 1).decision_function(X), projection)[0, 1] == pytest.approx(1)


def test_tables_are_the_same_from_workers_a_cluster_and_a_resumed_run(documented_files, tables):
    import distributed

    Path("mine.py").rename("helper.py")
    Path("mine.py").write_text("import helper\n")  # whose bytes must reach the workers too
    forest = {"kind": "RandomForestClassifier", "n_estimators": 5}
    keys = {
        "classifiers.forest": forest,
        "sample_sizes": [60],
        "replicates": 6,
        "scoring": {"kind": "sobol", "points": 1024},
    }
    run_study("study.yaml", "serial", overrides=keys)
    run_study("study.yaml", "resumed", overrides=keys | {"replicates": 2})
    run_study("study.yaml", "resumed", overrides=keys)
    run_study("study.yaml", "workers", jobs=2, overrides=keys)
    Path("remote").mkdir()
    options = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(host="127.0.0.1", **options) as cluster:
        with distributed.Client(cluster, set_as_default=False) as client:
            client.run(os.chdir, Path("remote").resolve())  # where no mine.py is
        run_study(
            "study.yaml", "cluster", jobs=None, scheduler=cluster.scheduler_address, overrides=keys
        )
    for name in "resumed", "workers", "cluster":
        assert tables(name) == tables("serial")


def test_an_infinite_measure_is_drawn_and_reported_as_such():
    edit_plugin("return weights @", "return np.inf + weights @")
    results = run_study(overrides={"sweep.rounds": [1, 20]})
    assert "Infinite" in [
        text.get_text() for text in results.plot("measure_mistakes").legends[0].texts
    ]
    assert [row[-1] for row in build_contents(results).tables[-1].rows] == ["∞", "∞"]


def test_a_plugin_classifier_is_needed_to_replay_but_not_to_report(documented_files):
    keys = {"distribution.log_odds": "4*x1-2", "measures": [], "replicates": 2, "sample_sizes": 50}
    run_study("study.yaml", overrides=keys)
    api.rebuild_results(Path("out"), figures=False)
    replay = "replay out --cell 1 --replicate 0 --out again"
    assert "pass --plugin mine.py" in invoke_command(replay).stderr
    assert invoke_command(f"{replay} --plugin mine.py").exit_code == 0

    Path("mine.py").write_text(DOCUMENTED_FILES["mine.py"].replace("X.mean(axis=0)", "X.centre"))
    with pytest.raises(RunError, match=r"(?s)in fit\n +centre = X.centre") as failure:
        run_study("study.yaml", overrides=keys)
    assert (
        "centre = X.centre" in invoke_command(str(failure.value).rpartition("  simcli ")[2]).stderr
    )

    Path("mine.py").write_text(DOCUMENTED_FILES["mine.py"].replace("negative - positive", "X"))
    with pytest.raises((InputError, RunError), match=r"Centroids.*shape"):
        run_study("study.yaml", overrides=keys)
    Path("mine.py").write_text(DOCUMENTED_FILES["mine.py"].replace("Centroids", "SVC"))
    with pytest.raises(InputError, match=r"SVC.*rename.*mine"):
        run_study("study.yaml", overrides=keys | {"classifiers.centroids": "SVC"})
