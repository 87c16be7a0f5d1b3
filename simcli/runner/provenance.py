"""The package versions, machine and times that a manifest records."""

import datetime
import functools
import importlib.metadata
import os
import platform
from typing import Any

from simcli.config import Study
from simcli.runner.cell import Cell
from simcli.version import __version__

_PACKAGES = ("numpy", "scipy", "numba", "pandas", "matplotlib", "joblib", "networkx")
_DISTRIBUTION_NAMES = {"sklearn": "scikit-learn"}


@functools.cache
def get_versions() -> dict[str, str]:
    packages = {package: importlib.metadata.version(package) for package in _PACKAGES}
    return {"simcli": __version__, "python": platform.python_version(), **packages}


def collect_provenance(study: Study[Cell]) -> dict[str, Any]:
    """Return the manifest's provenance fields for a run of `study` that starts now."""
    libraries: dict[str, str] = {}
    for plugin in study.plugins:
        libraries |= plugin.get_library_versions()
    for entry in study.entries:
        libraries |= entry.cell.get_library_versions()
    versions = {_DISTRIBUTION_NAMES.get(name, name): value for name, value in libraries.items()}
    return {
        "versions": get_versions() | versions,
        "machine": f"{platform.system()} {platform.machine()}, {os.cpu_count()} CPUs",
        "started": get_timestamp(),
        "finished": None,
        "seconds": None,
    }


def get_timestamp() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
