import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import simcli
from simcli.api import read_study
from simcli.cli import main
from simcli.errors import InputError

GRID = {
    "kind": "routing",
    "network": {"kind": "grid", "rows": 3, "columns": 4},
    "demands": {"kind": "random", "pairs": 8},
    "replicates": 6,
    "roundings": 200,
}
FILE_CONFIG = """kind: routing
network: {kind: file, path: net.csv}
demands: {kind: file, path: demands.csv}
replicates: 3
"""


def run_command(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    return result.stdout


def run_study(config, output_directory, **overrides):
    return simcli.run(config, out=output_directory, overrides=overrides, jobs=1, figures=False)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    sweep = {"method": ["paths", "experts"]}
    return run_study({**GRID, "epsilon": 0.1, "sweep": sweep}, tmp_path_factory.mktemp("both"))


@pytest.fixture
def config(tmp_path):
    (tmp_path / "net.csv").write_text("source,target,capacity\nNA,007,1\n007,$x^$,1\nNA,$x^$,3\n")
    (tmp_path / "demands.csv").write_text("source,target,demand\nNA,007,4\n007,007,1\n")
    (tmp_path / "study.yaml").write_text(FILE_CONFIG)
    return tmp_path / "study.yaml"


def test_methods_share_instances_and_replicates_differ(results):
    optima = results.replicates.pivot(index="replicate", columns="method", values="optimum")
    np.testing.assert_allclose(optima["paths"], optima["experts"], 1e-12)
    assert optima["paths"].round(6).nunique() > 2


def test_each_replicates_bounds_and_congestions_are_ordered(results):
    order = ["lower_bound", "optimum", "repaired_congestion", "best_rounded_congestion"]
    order += ["rounded_congestion", "rounding_bound"]
    assert (np.diff(results.replicates[order]) >= -1e-12).all()
    assert (results.replicates.eval("congestion >= optimum")).all()


def test_the_path_ends_at_the_summary_though_replicates_stop_at_different_rounds(results):
    assert results.replicates.query("cell == 0")["rounds"].nunique() > 1
    last = results.path.groupby("cell").last()
    columns = ["lower_bound", "congestion_se"]
    np.testing.assert_allclose(last[columns], results.summary[columns])
    assert last["round"].tolist() == results.replicates.groupby("cell")["rounds"].max().tolist()


def test_the_tail_table_integrates_to_the_mean_rounded_congestion(results):
    for cell, rows in results.table("rounding").groupby("cell"):
        mean = np.diff(rows["level"], prepend=0) @ rows["share"]
        assert mean == pytest.approx(results.summary["rounded_congestion"][cell])
        assert (rows["share"] <= rows["tail_bound"]).all()


def test_the_report_has_every_figure(results):
    run_command("report", results.folder)
    names = {path.stem for path in (results.folder / "figures").glob("*.pdf")}
    assert names == {"bounds", "gap", "rounding"}


def test_an_extended_study_is_byte_identical_to_a_single_run(tmp_path):
    run_study(GRID, tmp_path / "grown", replicates=2)
    extended = run_study(GRID, tmp_path / "grown")
    expected = run_study(GRID, tmp_path / "whole")
    for name in ("summary.csv", "path.csv", "replicates.csv", "rounding.csv"):
        assert (extended.folder / name).read_bytes() == (expected.folder / name).read_bytes()


def test_a_precision_target_adds_replicates_until_it_is_met(tmp_path):
    target = {"min": 4, "max": 400, "relative_se": 0.04}
    (row,) = run_study(GRID, tmp_path, replicates=target).summary.itertuples()
    assert 4 < row.replicates < 400
    assert row.congestion_se <= 0.04 * row.congestion


def test_equal_replicates_of_random_instances_do_not_meet_a_precision_target(config):
    """One pair has a congestion of 1, but of 30 if it starts or ends at the leaf: 1 draw in 150."""
    rows = "".join(f"{node},{node + 1},1\n" for node in range(298)) + f"0,leaf,{1 / 30}"
    (config.parent / "net.csv").write_text(f"source,target,capacity\n{rows}")
    overrides = {"demands": {"kind": "random", "pairs": 1}, "roundings": 1, "replicates": 20}
    results = run_study(config, config.parent / "out", **overrides)
    assert (results.replicates["congestion"] == 1).all()
    assert not results.entries[0].cell.is_precise(results.load_rows(0), 0.2)
    (row,) = results.summary.to_dict("records")
    assert abs(row["congestion"] - (1 + 29 / 150)) < 2 * row["congestion_error"]
    assert "±" in results.study_type.format_summary_row(row)["congestion"]


def test_a_low_capacity_detour_does_not_inflate_the_error_of_the_flow(config):
    rows = "a,b,1e10\nb,c,1e10\nc,d,1e10\na,d,1e8"
    (config.parent / "net.csv").write_text(f"source,target,capacity\n{rows}")
    overrides = {"demands": {"kind": "random", "pairs": 6}, "replicates": 50, "epsilon": 1e-3}
    (row,) = run_study(config, config.parent / "out", **overrides).summary.itertuples()
    assert row.congestion_se <= row.congestion_error < 0.1 * row.congestion


def test_equal_roundings_do_not_meet_a_precision_target_but_a_fixed_flow_is_exact(config):
    """One rounding in 100 takes the low-capacity edge, so their mean is 2 / 100."""
    (config.parent / "net.csv").write_text("source,target,capacity\na,b,99\na,b,1")
    (config.parent / "demands.csv").write_text("source,target\na,b")
    results = run_study(config, config.parent / "out", roundings=1, replicates=10, epsilon=1e-4)
    (row,) = results.summary.to_dict("records")
    assert row["rounded_congestion_se"] == 0
    assert not results.entries[0].cell.is_precise(results.load_rows(0), 0.2)
    assert abs(row["rounded_congestion"] - 0.02) < 2 * row["rounded_congestion_error"]
    assert results.study_type.format_summary_row(row)["optimum"] == "0.01"


def test_the_capacity_keys_affect_the_network_and_the_cache_key(config):
    (config.parent / "net.csv").write_text("source,target,speed\nNA,007,8\nNA,007,")
    cases = {"named": {"network.capacity": "speed"}, "ignored": {"network.capacity": 1}}
    overrides = {"network.default_capacity": 2, "sweep": {"case": cases}}
    summary = run_study(config, config.parent / "out", **overrides).summary
    assert summary["optimum"].tolist() == pytest.approx([0.4, 2])


@pytest.mark.parametrize(
    "key", ["capacity=0", "capacity=yes", "capacity=[1]", "default_capacity=-1"]
)
def test_an_invalid_capacity_key_is_rejected(config, key):
    with pytest.raises(InputError, match="positive number"):
        read_study(config, [f"network.{key}"])


def test_a_large_instance_has_bounds_and_no_optimum(tmp_path):
    large = {"demands.pairs": 2001, "replicates": 1, "roundings": 1}
    (row,) = run_study(GRID, tmp_path, **large).summary.itertuples()
    assert np.isnan(row.optimum)
    assert 0 <= row.gap <= 0.01


def test_the_cache_key_depends_on_a_files_content_and_not_its_name(config):
    original_key = read_study(config).entries[0].cell.get_cache_key_fields()
    (config.parent / "copy.csv").write_bytes((config.parent / "net.csv").read_bytes())
    assert (
        read_study(config, ["network.path=copy.csv"]).entries[0].cell.get_cache_key_fields()
        == original_key
    )
    assert run_study(config, config.parent / "out").summary["optimum"][0] == pytest.approx(2)
    (config.parent / "demands.csv").write_text("source,target,demand\nNA,007,6\n")
    summary = run_study(config, config.parent / "out").summary
    assert summary["optimum"][0] == pytest.approx(3)
    assert summary["optimum_se"][0] == 0


def test_replay_and_the_stored_config_need_only_the_output_directory(config):
    results = run_study(config, config.parent / "out")
    replay_directory = config.parent / "replay"
    for name in ("net.csv", "demands.csv"):
        (config.parent / name).unlink()
    rerun = run_study(results.folder / "config.yaml", config.parent / "again")
    pd.testing.assert_frame_equal(rerun.summary, results.summary)
    run_command("replay", results.folder, "--cell", 0, "--replicate", 1, "--out", replay_directory)
    routes = pd.read_csv(replay_directory / "routes.csv", dtype=str, keep_default_na=False)
    assert routes["route"][0] in ("NA > 007", "NA > $x^$ > 007")
    assert routes.loc[1, ["route", "edges"]].tolist() == ["007", ""]
    edges = pd.read_csv(replay_directory / "edges.csv")
    stored = results.replicates.iloc[1]
    assert edges["utilisation"].max() == pytest.approx(stored["congestion"])
    assert edges.eval("routed_load / capacity").max() == stored["repaired_congestion"] == 4
    assert (replay_directory / "network.png").stat().st_size > 10_000


def test_experts_rejects_capacities_other_than_1(config):
    with pytest.raises(InputError, match=r"every capacity to be 1, got 3 in net\.csv"):
        read_study(config, ["method=experts"])


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"network": {"kind": "grid", "rows": 1, "columns": 1}}, "at least 2 nodes, got 1"),
        (
            {"network": {"kind": "grid", "rows": 1e4, "columns": 1e4}},
            "edges must be at most 200,000",
        ),
        (
            {"network": {"kind": "random_regular", "nodes": 7, "degree": 3}},
            "got degree = 3 and nodes = 7",
        ),
        (
            {"network": {"kind": "ring", "nodes": 1e4}, "demands": "all_pairs"},
            "pairs must be at most 500,000",
        ),
        ({"network": {"kind": "ring", "nodes": 1e5}, "demands.pairs": 1e5}, "pairs times edges"),
        ({"method": "experts", "epsilon": 1e-5}, "increase epsilon, or use `method: paths`"),
        ({"epsilon": 0}, "epsilon"),
    ],
)
def test_invalid_or_oversized_settings_are_rejected(overrides, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_study(GRID, overrides)


@pytest.mark.parametrize(
    "network",
    [
        {"kind": "grid", "rows": 1, "columns": 5},
        {"kind": "ring", "nodes": 3},
        {"kind": "hypercube", "dimension": 1},
        {"kind": "hypercube", "dimension": 4},
        {"kind": "random_regular", "nodes": 10, "degree": 3},
    ],
)
def test_compute_size_matches_the_built_network(network):
    spec = read_study({**GRID, "network": network}).entries[0].settings.network
    built = spec.build_network(np.random.default_rng(0))
    assert spec.compute_size()[:2] == (built.node_count, built.edge_count)


@pytest.mark.parametrize(
    ("types", "expected"),
    [
        (("Directed", "Directed"), 6 / 1),
        (("Undirected", "Undirected"), 8 / 4),
        (("Directed", "Undirected"), 8 / 4),
        (("Undirected", "Directed"), 6 / 1),
    ],
)
def test_a_gephi_type_column_determines_the_optimum(config, types, expected):
    """The edge of capacity 0 is closed, and shifts the indices of the other two."""
    rows = "Source,Target,Type,Capacity\na,b,Undirected,0\na,b,{},1\nb,a,{},3".format(*types)
    (config.parent / "net.csv").write_text(rows)
    (config.parent / "demands.csv").write_text("source,target,demand\na,b,6\nb,a,2")
    assert run_study(config, config.parent / "out").summary["optimum"][0] == pytest.approx(expected)
