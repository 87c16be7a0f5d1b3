import runpy
from pathlib import Path

import pandas as pd

import simcli

ROOT = Path(__file__).parents[1]


def test_first_hundred_rounds_match_the_published_errors(tmp_path):
    overrides = {"rounds": 100, "replicates": 200, "scoring": {"kind": "sobol", "points": 1024}}
    simcli.run(ROOT / "configs/mease-wyner.yaml", tmp_path, overrides, jobs=1, figures=False)
    (tmp_path / "figures").mkdir()
    runpy.run_path(str(ROOT / "scripts/mease_wyner.py"))["main"](tmp_path)
    differences = pd.read_csv(tmp_path / "published.csv")["difference"]
    assert len(differences) == 8
    assert differences.abs().max() < 0.012
