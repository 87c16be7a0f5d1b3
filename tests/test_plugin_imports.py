"""A plug-in's imports of the files beside it."""

import shutil
import sys
from pathlib import Path

import pytest

import simcli
from simcli import InputError, plugins

REGISTRATION = """
import simcli

@simcli.register_function
def slope(X):
    return X[:, 0] * get_scale()
"""
CONFIG = {
    "distribution": {"dimension": 1, "probability": "slope(x)"},
    "sample_sizes": 20,
    "rounds": 2,
    "replicates": 2,
}


def write_plugin(directory, import_code, scale):
    files = {
        "plugin.py": import_code + REGISTRATION,
        "helper.py": "from package.inner import get_scale",
        "package/__init__.py": "",
        "package/inner.py": "from . import values\ndef get_scale(): return values.SCALE",
        "package/values.py": f"SCALE = {scale}",
        "namespace/first.py": "from .second import get_scale",
        "namespace/second.py": "from helper import get_scale",
        "unused.py": "raise RuntimeError",
        "numpy/notes.txt": "A directory without the module does not shadow the library.",
    }
    for name, text in files.items():
        Path(directory, name).parent.mkdir(parents=True, exist_ok=True)
        Path(directory, name).write_text(text)
    return f"{directory}/plugin.py"


@pytest.mark.parametrize(
    "import_code",
    [
        "import numpy; from helper import get_scale",
        "import package.inner; get_scale = package.inner.get_scale",
        "import package.inner as inner; get_scale = inner.get_scale",
        "from namespace import first; get_scale = first.get_scale",
        "def get_scale():\n    import helper\n    return helper.get_scale()",
        "lazy import helper\ndef get_scale(): return helper.get_scale()",
        "import importlib; get_scale = importlib.import_module('helper').get_scale",
    ],
)
def test_each_plugin_imports_its_own_files_from_the_bytes_that_were_read(import_code):
    loaded = plugins.read_plugins(
        [write_plugin(f"v{scale}", import_code, scale) for scale in (2, 3)]
    )
    shutil.rmtree("v2")
    functions = [plugin.load_objects()["function", "slope"] for plugin in loaded]
    assert [function.__globals__["get_scale"]() for function in functions] == [2, 3]
    assert "unused.py" not in dict(loaded[0].local_sources)
    assert not {"helper", "package", "namespace"} & sys.modules.keys()


def test_an_edit_of_an_imported_file_is_recomputed_and_the_old_version_is_kept():
    def run_study(scale):
        path = write_plugin("code", "from helper import get_scale", scale)
        return simcli.run(CONFIG, "out", jobs=1, figures=False, plugins=[path])

    assert run_study(1).summary["bayes_error"][0] == pytest.approx(1 / 4)
    assert run_study(1 / 3).summary["bayes_error"][0] == pytest.approx(1 / 6)
    with pytest.raises(InputError, match=r"code/plugin\.py differs") as error:
        simcli.load("out/history/1", ["code/plugin.py"]).fit()
    copy = str(error.value).split()[-1]
    assert simcli.load("out/history/1", [copy]).can_refit(0)


def test_an_exception_in_an_imported_file_shows_its_line():
    path = write_plugin("code", "import helper", "1 / 0")
    with pytest.raises(InputError, match=r'(?s)values.py", line 1.*SCALE = 1 / 0'):
        simcli.run(CONFIG, plugins=[path])


def test_python_m_does_not_import_from_the_working_directory(spawn):
    path = write_plugin("code", "import helper; import untracked", 1)
    Path("untracked.py").touch()
    process = spawn("-m", "simcli", "check", "absent.yaml", "--plugin", path)
    assert "No module named 'untracked'" in process.communicate()[1]
