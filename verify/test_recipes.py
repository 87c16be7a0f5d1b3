"""The recipes of CONTRIBUTING.md, followed word for word in a copy of the package."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
RECIPE_PATTERN = re.compile(
    r'```python title="(?P<path>.*?)"\n(?P<source>.*?)```\s+'
    r"Add `(?P<import_line>.*?)` to\s+`(?P<registry>.*?)`"
    r"(?:, and `(?P<entry>.*?)` to\s+`(?P<table>\w+)`)?",
    re.S,
)
RECIPES = {
    Path(match["path"]).stem: match
    for match in RECIPE_PATTERN.finditer((ROOT / "CONTRIBUTING.md").read_text("utf-8"))
}
SINE = {
    "distribution": {"dimension": 1, "log_odds": "2*sin(4*pi*x1)"},
    "sample_sizes": 50,
    "rounds": 20,
}
NEWTON = {"kind": "gradient_boosting", "loss": "squared_hinge"}
# By the new file's stem: a config that uses it, a file of the results, and text in that file.
USES = {
    "first_feature": (SINE | {"sweep": {"hypotheses": ["first_feature"]}}, "summary.csv", "first_"),
    "squared_hinge": (
        SINE | {"sweep": {"booster": ["squared_hinge", NEWTON]}},
        "summary.csv",
        "_hinge",
    ),
    "step_size": (SINE | {"measures": ["step_size"]}, "report.html", "Step size α"),
    "ramp": (
        SINE | {"distribution": {"dimension": 1, "ramp": {"slope": 8}}},
        "summary.csv",
        "0.168749",
    ),
    "edges": (SINE, "report.html", "The mean edge of each round"),
    "coins": ({"kind": "coins", "sweep": {"tosses": [5, 50]}}, "summary.tex", "heads"),
}


def test_every_recipe_is_checked():
    assert RECIPES.keys() == USES.keys()


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_works_as_written(name, tmp_path):
    recipe = RECIPES[name]
    package = shutil.copytree(ROOT / "simcli", tmp_path / "simcli")
    (package / recipe["path"]).write_text(recipe["source"], "utf-8")
    registry = package / recipe["registry"]
    source = registry.read_text("utf-8") + recipe["import_line"] + "\n"
    if recipe["entry"]:
        table_end = source.index("}", source.index(f"\n{recipe['table']}"))
        source = f"{source[:table_end]}    {recipe['entry']}\n{source[table_end:]}"
    registry.write_text(source, "utf-8")
    config, output, text = USES[name]
    (tmp_path / "study.yaml").write_text(json.dumps(config | {"replicates": 3}))
    for command in (
        "check study.yaml",
        "run study.yaml --out out --jobs 2",
        "replay out --cell 0 --replicate 1 --out again",
    ):
        arguments = [sys.executable, "-m", "simcli", *command.split()]
        subprocess.run(arguments, cwd=tmp_path, env=os.environ | {"PYTHONPATH": ""}, check=True)
    assert text in (tmp_path / "out" / output).read_text("utf-8")
    if name == "step_size":
        assert (tmp_path / "out/figures/measure_step_size.pdf").exists()
        assert (tmp_path / "out/measure_step_size.tex").exists()
