import importlib
import inspect
import pkgutil
import shutil
import subprocess
import sys
from pathlib import Path

import grimp
import numba
import pytest

import simcli
from simcli.jit.cache import PACKAGE_DIRECTORY, enable_disk_cache, list_dependencies


def multiply_by_two(x):
    return 2 * x


def count_cache_hits(directory, argument=3):
    dispatcher = numba.njit(multiply_by_two)
    enable_disk_cache(dispatcher, directory)
    assert dispatcher(argument) == 2 * argument
    return sum(dispatcher.stats.cache_hits.values())


def test_numba_has_the_private_names_that_the_cache_uses(tmp_path):
    assert hasattr(numba.njit(multiply_by_two), "_cache")
    assert {"_reduce", "_rebuild"} <= set(dir(numba.core.compiler.CompileResult))
    assert [count_cache_hits(tmp_path, argument) for argument in (3, 0.5, 3, 0.5)] == [0, 0, 1, 1]


def test_a_corrupt_mismatched_or_unwritable_entry_is_a_miss(tmp_path):
    count_cache_hits(tmp_path, 0.5)
    (float_entry,) = tmp_path.iterdir()
    count_cache_hits(tmp_path)
    (entry,) = set(tmp_path.iterdir()) - {float_entry}
    intact = entry.read_bytes()
    zeroed = intact[:500] + bytes(50) + intact[550:]
    for corrupt in (b"", intact[:500], zeroed, float_entry.read_bytes()):
        entry.write_bytes(corrupt)
        assert [count_cache_hits(tmp_path), count_cache_hits(tmp_path)] == [0, 1]
    assert count_cache_hits(entry / "below a file") == 0


def get_component(module_name):
    return module_name.split(".")[1]


def test_the_key_covers_every_import_of_every_module_that_defines_a_kernel():
    graph = grimp.build_graph("simcli", cache_dir=None)
    kernel_modules = []
    for info in pkgutil.walk_packages(simcli.__path__, "simcli."):
        values = vars(importlib.import_module(info.name)).values()
        if any(isinstance(value, numba.core.dispatcher.Dispatcher) for value in values):
            kernel_modules.append(info.name)
    assert len(kernel_modules) > 30
    for name in kernel_modules:
        source_lines = inspect.getsource(sys.modules[name]).splitlines()
        for imported in graph.find_modules_directly_imported_by(name):
            (details, *_) = graph.get_import_details(importer=name, imported=imported)
            if not source_lines[details["line_number"] - 1].startswith("lazy"):
                assert get_component(imported) in list_dependencies(get_component(name))


@pytest.mark.parametrize(
    ("edited", "invalidated"),
    [
        ("jit/math.py", {"boosting", "scoring", "routing"}),
        ("arrays.py", {"boosting", "scoring", "routing"}),
        ("boosting/trees/tree.py", {"boosting", "scoring"}),
        ("scoring/exact.py", {"scoring"}),
        ("report/style.py", set()),
    ],
)
def test_an_edit_invalidates_the_kernels_that_can_reach_it(edited, invalidated):
    def list_directories():
        script = (
            "from simcli.jit.cache import get_cache_directory as get;"
            "print(*(get(name).name for name in ('boosting', 'scoring', 'routing')))"
        )
        return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())

    shutil.copytree(PACKAGE_DIRECTORY, "simcli", ignore=shutil.ignore_patterns("__pycache__"))
    before = list_directories()
    with Path("simcli", edited).open("a") as file:
        file.write("# edited\n")
    assert {name.partition("-")[0] for name in list_directories() - before} == invalidated
