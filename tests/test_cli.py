"""The commands, on real boosting studies."""

import json
import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import simcli
from simcli.cli import main
from simcli.config import examples

SINE = """
distribution: {dimension: 1, log_odds: 2*sin(4*pi*x1)}
sample_sizes: [30, 100]
rounds: 50
replicates: 6
"""


@pytest.fixture(autouse=True)
def _write_config(_register_toy_study_and_change_directory):
    Path("c.yaml").write_text(SINE)


def invoke_command(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_run_report_and_replay_work_in_sequence(tables):
    run = invoke_command("run", "c.yaml", "replicates=4", "--no-figures")
    assert run.exit_code == 0
    assert run.stderr.startswith("c: expect about")
    assert [line.split()[:2] for line in run.stdout.splitlines()[2:]] == [["0", "30"], ["1", "100"]]
    assert not Path("results/c/figures").exists()
    expected_tables = tables("results/c")

    Path("results/c/path.csv").unlink()
    report = invoke_command("report", "results/c")
    assert (report.exit_code, report.stdout) == (0, run.stdout)
    assert tables("results/c") == expected_tables
    assert Path("results/c/report.html").exists()

    replay = invoke_command(
        "replay", "results/c", "--cell", "1", "--replicate", "3", "--out", "again"
    )
    assert replay.stdout.split() == sorted(map(str, Path("again").iterdir()))
    assert len(replay.stdout.split()) > 2

    assert invoke_command("run", "c.yaml", "seed=1", "--no-figures").exit_code == 0
    assert not [*Path("results/c").glob("figures/*"), *Path("results/c").glob("*.html")]


def test_check_describes_each_cell_and_writes_nothing():
    def reject_constant(constant):
        raise AssertionError(f"{constant} is not JSON")

    check = invoke_command(
        "check", "c.yaml", "sample_sizes=[Inf, 1e3]", "hypotheses=Stumps", "--json"
    )
    cells = json.loads(check.stdout, parse_constant=reject_constant)
    assert [(cell["cell"], cell["n"]) for cell in cells] == [(0, "inf"), (1, 1000)]
    assert cells[0]["conditions"] == dict.fromkeys(["Ia", "Ib", "IIa", "IIb", "IIc"], "holds")
    assert "1 cell: about" in invoke_command("check", "c.yaml", "sample_sizes=.inf").stdout
    assert sorted(path.name for path in Path().iterdir()) == ["c.yaml"]


def test_init_lists_the_examples_and_replaces_no_file():
    names = [line.split()[0] for line in invoke_command("init").stdout.splitlines()]
    assert names == list(examples.list_examples())
    assert invoke_command("init", "sine").exit_code == 0
    assert Path("sine.yaml").read_bytes() == examples.list_examples()["sine"].read_bytes()
    Path("sine.yaml").write_text("mine")
    assert invoke_command("init", "sine").exit_code == 2
    assert Path("sine.yaml").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run absent.yaml", "cannot read absent.yaml"),
        ("run .", "Is a directory"),
        ("run c.yaml sample_sizes=1e12", "limit"),
        ("run c.yaml rounds=1e12", "limit"),
        ("run c.yaml distribution.log_odds=sqrt(x1-0.5)", "x1"),
        ("run c.yaml hypotheses=tree", "did you mean trees?"),
        ("run c.yaml hypotheses.leaves=4", "stumps takes no further keys"),
        ("run c.yaml --jobs 0", ">= 1, got 0"),
        ("run c.yaml --jobs 2 --scheduler tcp://127.0.0.1:8786", "not both"),
        ("run c.yaml --out c.yaml", "is a file"),
        ("run c.yaml --out c.yaml/inside", "cannot write to"),
        ("run c.yaml --out .", "contains other files"),
        ("check c.yaml distribution.dimention=2", "did you mean dimension?"),
        ("report absent", "contains no study"),
        ("replay . --cell 0 --replicate 0 --out again", "contains no study"),
        ("init sien", "did you mean sine?"),
    ],
)
def test_bad_input_gives_one_line_and_status_2_and_writes_nothing(arguments, message):
    result = invoke_command(*arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    (line,) = result.stderr.splitlines()
    assert message in line
    assert [path.name for path in Path().iterdir()] == ["c.yaml"]


def test_a_failed_run_has_status_1():
    Path("toy.yaml").write_text("{kind: toy, sample_sizes: [2], hooks: {fail_at: 0}}")
    result = invoke_command("run", "toy.yaml")
    assert result.exit_code == 1
    assert "simcli replay results/toy --cell 0 --replicate 0" in result.stderr


def test_help_loads_no_numerical_library(spawn):
    imports = spawn("-X", "importtime", "-m", "simcli", "--help").communicate()[1]
    assert "simcli.cli" in imports
    assert "numpy" not in imports


def test_a_wheel_contains_the_examples_and_the_templates(spawn):
    checkout = Path(simcli.__file__).parent.parent
    build = spawn("-m", "hatchling", "build", "-t", "wheel", "-d", Path.cwd(), cwd=checkout)
    assert build.wait() == 0
    shutil.unpack_archive(next(Path().glob("*.whl")), "site", "zip")
    for source in (checkout / "simcli").rglob("[!_]*.*"):
        assert source.suffix == ".pyc" or Path("site", source.relative_to(checkout)).exists()
    assert (
        spawn("-m", "simcli", "init", "sine", env=os.environ | {"PYTHONPATH": "site"}).wait() == 0
    )
    assert Path("sine.yaml").read_bytes() == (checkout / "configs/sine.yaml").read_bytes()


def test_eight_workers_run_from_a_read_only_install_with_an_empty_cache(spawn, tables):
    install = shutil.copytree(
        Path(simcli.__file__).parent, "site/simcli", ignore=shutil.ignore_patterns("__pycache__")
    )
    contents = sorted(Path(install).rglob("*"))
    for path in contents:
        path.chmod(0o555)
    environment = {"PYTHONPATH": "site", "NUMBA_CACHE_DIR": "cache", "PYTHONDONTWRITEBYTECODE": "1"}
    arguments = ("run", "c.yaml", "--out", "eight", "--jobs", "8", "--no-figures")
    run = spawn("-m", "simcli", *arguments, env=os.environ | environment)
    errors = run.communicate()[1]
    for path in contents:
        path.chmod(0o755)
    assert run.returncode == 0, errors
    assert errors.count("Compiling kernels") == 1
    assert sorted(Path(install).rglob("*")) == contents
    simcli.run("c.yaml", "one", jobs=1, figures=False)
    assert tables("eight") == tables("one")
