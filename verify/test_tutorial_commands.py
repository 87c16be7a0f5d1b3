"""The tutorial's commands, run in order in an empty directory."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import simcli

TUTORIAL = (Path(__file__).parent.parent / "docs" / "tutorial.md").read_text("utf-8")


def test_the_tutorial_ends_with_the_files_and_the_precision_that_it_states(tmp_path):
    for name, text in re.findall(r"Save this as `(.*?)`.*?```yaml\n(.*?)```", TUTORIAL, re.S):
        (tmp_path / name).write_text(text, "utf-8")
    for command in re.findall(r"^simcli .*", TUTORIAL, re.M):
        arguments = shlex.split(command, comments=True)
        subprocess.run([sys.executable, "-m", *arguments], cwd=tmp_path, check=True, timeout=1800)

    for name in ("results/first/report.html", "one/fit.png", "one/fit.gif"):
        assert (tmp_path / name).is_file()
    output_directory = tmp_path / "results" / "twonorm"
    listed_files = re.findall(r"^\| `(.*?)` \|", TUTORIAL, re.M)
    assert "config.yaml" in listed_files
    assert all((output_directory / name).is_file() for name in listed_files)
    results = simcli.load(output_directory)
    summary = results.summary
    assert (summary["min_pe_se"] <= 0.02 * summary["min_excess"]).all()
    assert set(results.table("stopping")["booster"]) == {"adaboost", "logitboost"}
