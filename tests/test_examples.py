"""The shipped configs, and the examples in the README, the manual and the docstrings."""

import doctest
import importlib
import re
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import simcli
from simcli import api
from simcli.api import read_study
from simcli.config import examples
from simcli.config.document import to_yaml
from simcli.config.parser import parse_yaml

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
DOCTEST_MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.glob("simcli/**/*.py"))
    if ">>>" in path.read_text("utf-8")
]
# The required keys of each study type, into which a YAML fragment is merged.
MINIMAL_CONFIGS = {
    "boosting": {"distribution": {"dimension": 1, "log_odds": "x1"}, "sample_sizes": [100]},
    "routing": {"network": {"kind": "ring", "nodes": 8}, "demands": "all_pairs"},
}


def find_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def parametrize_pages(language):
    pages = [page for page in PAGES if find_code_blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture(autouse=True)
def _copy_configs(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", examples.list_examples())
def test_a_shipped_config_is_valid_and_resolves_to_the_same_cells(name):
    assert examples.list_examples()[name].read_text("utf-8").startswith("# ")
    study = read_study(examples.write_example(name))
    Path("resolved.yaml").write_text(to_yaml(study.resolved), "utf-8")
    reread = read_study("resolved.yaml")
    assert [(entry.labels, entry.cell.get_cache_key_fields()) for entry in reread.entries] == [
        (entry.labels, entry.cell.get_cache_key_fields()) for entry in study.entries
    ]


@parametrize_pages("yaml")
def test_the_yaml_examples_are_valid(page):
    for block in find_code_blocks(page, "yaml"):
        data, _ = parse_yaml(block, page.name)
        kind = data.get("kind", "routing" if "network" in data else "boosting")
        assert read_study({"kind": kind} | MINIMAL_CONFIGS[kind] | data).entries


@parametrize_pages("python")
def test_the_python_examples_run(page, monkeypatch):
    def run_two_replicates(config, out=None, overrides=None, jobs=None, figures=True):
        return api.run(config, out, {**(overrides or {}), "replicates": 2}, jobs=1, figures=False)

    monkeypatch.setattr(simcli, "run", run_two_replicates)
    script = "\n".join(find_code_blocks(page, "python"))
    if "simcli.load(" in script.partition("simcli.run(")[0]:
        run_two_replicates("configs/sine.yaml")
    exec(compile(script, page.name, "exec"), {})


@pytest.fixture(scope="module")
def sine_directory(tmp_path_factory):
    """The study that docstrings call `results`, and load from results/sine."""
    directory = tmp_path_factory.mktemp("doctests") / "sine"
    overrides = {"sample_sizes": [50, 100], "rounds": 20, "replicates": 4}
    simcli.run(ROOT / "configs/sine.yaml", directory, overrides, jobs=1, figures=False)
    return directory


@pytest.mark.parametrize("module_name", DOCTEST_MODULES)
def test_every_doctest_passes(module_name, sine_directory, monkeypatch):
    monkeypatch.setattr("simcli.formula.registry.REGISTERED", {})
    shutil.copytree(sine_directory, "results/sine")
    module = importlib.import_module(module_name)
    namespace = {"simcli": simcli, "results": simcli.load("results/sine")}
    result = doctest.testmod(module, extraglobs=namespace)
    plt.close("all")
    prompt_count = len(re.findall(r"^\s*>>> ", Path(module.__file__).read_text("utf-8"), re.M))
    assert (result.failed, result.attempted) == (0, prompt_count)
