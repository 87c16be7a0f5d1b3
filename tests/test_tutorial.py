"""The tutorial's commands, resolved but not run. verify/test_tutorial_commands.py runs them."""

import re
import shlex
from pathlib import Path

from simcli.api import read_study

TUTORIAL = (Path(__file__).parent.parent / "docs" / "tutorial.md").read_text("utf-8")


def test_the_last_twonorm_run_has_the_precision_target_and_the_stopping_rule(tmp_path):
    last_command = re.findall(r"^simcli run (twonorm.*)", TUTORIAL, re.M)[-1]
    file_name, *overrides = shlex.split(last_command, comments=True)
    pattern = rf"Save this as `{re.escape(file_name)}`.*?```yaml\n(.*?)```"
    (tmp_path / file_name).write_text(re.search(pattern, TUTORIAL, re.S)[1], "utf-8")
    config = read_study(tmp_path / file_name, overrides).resolved
    assert config["replicates"]["relative_se"] == 0.02
    assert [rule["kind"] for rule in config["stopping"]] == ["cv"]
