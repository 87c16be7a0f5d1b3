"""The Python files beside a plug-in that it imports: found by parsing, and loaded from their bytes.

They become submodules of the plug-in's own module, whose name has a digest of them all. So two
plug-ins, or two versions of one, can each have a `helper`, and neither shadows the caller's.
"""

import ast
import builtins
import importlib
import importlib.abc
import importlib.util
import sys
import types
from collections.abc import Iterator, Mapping
from importlib.machinery import ModuleSpec
from pathlib import Path, PurePosixPath
from typing import Any, override

# Source code by POSIX path, relative to the plug-in's directory.
type Sources = Mapping[str, bytes]


def find_imported_names(source: bytes, package: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield each absolute dotted name that `source`, a module of `package`, may import."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError, ValueError:  # reported when the module is run
        return
    imports_by_name = b"import_module" in source or b"__import__" in source
    for node in nodes:
        match node:
            case ast.Import(aliases):
                yield from (alias.name for alias in aliases)
            case ast.ImportFrom(module, aliases, level):
                parents = package[: len(package) + 1 - level] if level else ()
                for alias in aliases:
                    yield ".".join(filter(None, [*parents, module, alias.name]))
            case ast.Constant(str(text)) if imports_by_name:
                if all(part.isidentifier() for part in text.split(".")):
                    yield text


def read_local_sources(plugin_path: Path, source: bytes) -> dict[str, bytes]:
    """Read the files beside `plugin_path` that `source` imports, directly or through each other."""
    directory = plugin_path.parent
    sources: dict[str, bytes] = {}
    names = list(find_imported_names(source))
    while names:
        for path in _find_module_files(directory, names.pop()):
            relative_path = path.relative_to(directory)
            key = relative_path.as_posix()
            if path != plugin_path and key not in sources:
                sources[key] = path.read_bytes()
                names += find_imported_names(sources[key], relative_path.parent.parts)
    return dict(sorted(sources.items()))


def _find_module_files(directory: Path, name: str) -> list[Path]:
    """Find the module in `directory` that `name` starts with, or all of that regular package."""
    parts = name.split(".")
    if parts[0] in sys.stdlib_module_names or parts[0] == "simcli":
        return []
    for part in parts:
        entries = {path.name for path in directory.glob("*")}  # compares case on any file system
        if part in entries and (directory / part / "__init__.py").is_file():
            return [path for path in (directory / part).rglob("*.py") if path.is_file()]
        if f"{part}.py" in entries:
            return [directory / f"{part}.py"]
        directory /= part
    return []


class PluginImporter(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Serves `sources` as submodules of `package`, and redirects the plug-in's imports to them.

    `directory` is where the files were read. It gives `__file__`, and need not exist on a worker.
    """

    def __init__(self, package: str, directory: Path, sources: Sources) -> None:
        self._package = package
        self._directory = directory
        self._sources = sources
        self._top_level_names = {PurePosixPath(key).parts[0].removesuffix(".py") for key in sources}
        self._importlib = types.ModuleType("importlib")
        vars(self._importlib).update(
            import_module=self._import_module, __getattr__=lambda name: getattr(importlib, name)
        )

    def run_source(self, module: types.ModuleType, source: bytes, path: str) -> None:
        """Execute `source` in `module`. Tracebacks name it `path`."""
        namespace = vars(module)
        namespace["__file__"] = path
        if self._sources:
            namespace["__builtins__"] = vars(builtins) | {"__import__": self._import}
        code = compile(source, path, "exec", dont_inherit=True)
        namespace["__lines__"] = importlib.util.decode_source(source).split("\n")
        exec(code, namespace)

    @override
    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package, _, name = fullname.partition(".")
        if package != self._package:
            return None
        stem = name.replace(".", "/")
        is_package = any(key.startswith(f"{stem}/") for key in self._sources)
        key = f"{stem}/__init__.py" if is_package else f"{stem}.py"
        if not (is_package or key in self._sources):
            return None
        spec = ModuleSpec(fullname, self, loader_state=key)
        if is_package:
            spec.submodule_search_locations = [str(self._directory / stem)]  # extension modules
        return spec

    @override
    def exec_module(self, module: types.ModuleType) -> None:
        assert module.__spec__ is not None
        key = module.__spec__.loader_state
        # A namespace package has no source.
        self.run_source(module, self._sources.get(key, b""), str(self._directory / key))

    def _qualify_name(self, name: str) -> str:
        is_local = name.partition(".")[0] in self._top_level_names
        return f"{self._package}.{name}" if is_local else name

    def _import_module(self, name: str, package: str | None = None) -> types.ModuleType:
        return importlib.import_module(self._qualify_name(name), package)

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> types.ModuleType:
        """The plug-in's `__import__`. With no `fromlist`, it returns the top-level package."""
        qualified_name = name if level else self._qualify_name(name)
        module = builtins.__import__(qualified_name, globals, locals, fromlist, level)
        if qualified_name != name and not fromlist:
            return self._import_module(name.partition(".")[0])
        return self._importlib if module is importlib else module
