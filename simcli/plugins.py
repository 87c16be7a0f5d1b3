"""User-defined classifiers, measures and formula functions, from Python files that the user names.

A plug-in is the bytes of its file, and of the files beside it that it imports. They are part of the
cache key of each cell that uses it, and are pickled with that cell. What it registers is visible
only within `activate_plugins`, so that it affects no other run or thread.
"""

import contextlib
import hashlib
import linecache
import os
import sys
import threading
import traceback
import types
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal, overload

from simcli.child_process import PLUGIN_MODULE_PREFIX
from simcli.errors import InputError, RunError
from simcli.plugin_imports import PluginImporter, find_imported_names, read_local_sources

PLUGIN_HINT = "for one of your own, pass its file with --plugin"

type Role = Literal["classifier", "measure", "function"]
type PluginPaths = Iterable[str | os.PathLike[str]] | str | os.PathLike[str]

_ACTIVE_PLUGINS: ContextVar[Sequence[Plugin]] = ContextVar("active plug-ins", default=())
_LOADING_PLUGIN: ContextVar[Plugin | None] = ContextVar("loading plug-in", default=None)
# By digest, so that identical bytes are executed once.
_OBJECT_CACHE: dict[str, dict[tuple[Role, str], Any]] = {}
_LOCK = threading.RLock()


@dataclass(frozen=True)
class Plugin:
    path: str = field(compare=False)  # as the user gave it
    source: bytes = field(repr=False)
    #: The files beside it that it imports: each one's relative path and bytes.
    local_sources: tuple[tuple[str, bytes], ...] = field(default=(), repr=False)

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(self.source)
        for path, source in self.local_sources:
            digest.update(b"\0" + os.fsencode(path) + b"\0" + hashlib.sha256(source).digest())
        return digest.hexdigest()

    def get_library_versions(self) -> dict[str, str]:
        """Return the version of each loaded library that the plug-in imports, by module name."""
        sources = [self.source, *(source for _, source in self.local_sources)]
        names = {name.partition(".")[0] for code in sources for name in find_imported_names(code)}
        modules = {name: sys.modules.get(name) for name in sorted(names - sys.stdlib_module_names)}
        versions = {name: getattr(module, "__version__", None) for name, module in modules.items()}
        return {name: str(version) for name, version in versions.items() if version}

    def load_objects(self) -> dict[tuple[Role, str], Any]:
        """Return what the file registers, by role and name. The first call executes it."""
        with _LOCK:
            if self.digest not in _OBJECT_CACHE:
                _OBJECT_CACHE[self.digest] = {}
                try:
                    copy_context().run(self._execute_source)
                except BaseException:
                    del _OBJECT_CACHE[self.digest]
                    raise
            return _OBJECT_CACHE[self.digest]

    def _execute_source(self) -> None:
        module = types.ModuleType(PLUGIN_MODULE_PREFIX + self.digest)
        sys.modules[module.__name__] = module  # where dataclasses and pickle look for it
        directory = Path(self.path).expanduser().resolve().parent
        importer = PluginImporter(module.__name__, directory, dict(self.local_sources))
        if self.local_sources:
            module.__path__ = []
            sys.meta_path.insert(0, importer)
        _LOADING_PLUGIN.set(self)
        _ACTIVE_PLUGINS.set([self])
        try:
            importer.run_source(module, self.source, self.path)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None
        except (Exception, SystemExit) as error:
            raise InputError(
                f"the plug-in {self.path} failed to load:\n{format_plugin_error(error)}"
            ) from error


@dataclass(frozen=True)
class PluginEntry:
    """A reference to an object that a plug-in registers. It pickles as source bytes and a name."""

    plugin: Plugin
    role: Role
    name: str

    @property
    def digest(self) -> str:
        return self.plugin.digest

    def load_object(self) -> Any:
        return self.plugin.load_objects()[self.role, self.name]

    def __call__(self, *arguments: Any) -> Any:
        return self.load_object()(*arguments)


@dataclass(frozen=True)
class MeasureFunction:
    """A registered measure: the plug-in's `function`, with the options of `register_measure`."""

    function: Callable[..., Any]
    greater_is_better: bool

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)


def read_plugins(files: PluginPaths) -> list[Plugin]:
    """Read the current bytes of `files`, without executing them."""
    if loading := _LOADING_PLUGIN.get():
        guard = 'put that under `if __name__ == "__main__":`'
        raise InputError(f"loading {Path(loading.path).name} starts a study of its own; {guard}")
    plugins = []
    for file in [files] if isinstance(files, str | os.PathLike) else files or ():
        if not isinstance(file, str | os.PathLike):
            raise InputError(f"plugins must be paths of Python files, got {file!r:.60}")
        try:
            path = Path(file).expanduser()
            source = path.read_bytes()
            local_sources = read_local_sources(path.resolve(), source)
            plugins.append(Plugin(os.fspath(file), source, tuple(local_sources.items())))
        except OSError as error:
            problem = f"cannot read the plug-in {error.filename or file}: {error.strerror}"
            raise InputError(problem) from None
    return list(dict.fromkeys(plugins))


@contextlib.contextmanager
def activate_plugins(plugins: Sequence[Plugin]) -> Iterator[None]:
    """Load `plugins`, and make their entries the only ones visible in this context."""
    owners: dict[tuple[Role, str], Plugin] = {}
    for plugin in plugins:
        for role, name in plugin.load_objects():
            owner = owners.setdefault((role, name), plugin)
            if owner != plugin:
                raise InputError(f"{owner.path} and {plugin.path} both register a {role} {name}")
    token = _ACTIVE_PLUGINS.set(plugins)
    try:
        yield
    finally:
        _ACTIVE_PLUGINS.reset(token)


def get_entries(role: Role) -> dict[str, PluginEntry]:
    """Return the entries of the active plug-ins for `role`, by name."""
    return {
        name: PluginEntry(plugin, role, name)
        for plugin in _ACTIVE_PLUGINS.get()
        for entry_role, name in plugin.load_objects()
        if entry_role == role
    }


def register_entry(role: Role, value: Any, wrapper: Any = None) -> bool:
    """Add `value`, or its `wrapper`, to the loading plug-in, and return whether there is one."""
    is_expected_type = isinstance(value, type) if role == "classifier" else callable(value)
    name = getattr(value, "__name__", "")
    if not (is_expected_type and name.isidentifier()):
        keyword = "class" if role == "classifier" else "def"
        raise InputError(f"a {role} must be defined with {keyword}, got {value!r:.60}")
    if plugin := _LOADING_PLUGIN.get():
        if (role, name) in plugin.load_objects():
            raise InputError(f"the {role} {name} is registered twice")
        plugin.load_objects()[role, name] = wrapper or value
    return plugin is not None


def register_classifier[Registered: Callable[..., Any]](cls: Registered) -> Registered:
    """In a plug-in, let a config name this class as a `kind` under `classifiers`.

    Parameters
    ----------
    cls : class
        Its constructor's named parameters are the config's keys. It has `fit(X, z)`, with z = ±1,
        and `decision_function`, `predict_proba` or `predict`, or their staged forms.

    Returns
    -------
    class
        `cls`, so that this can be a decorator.

    Examples
    --------
    >>> @simcli.register_classifier
    ... class Majority:
    ...     def fit(self, X, z):
    ...         self.vote = z.mean()
    ...
    ...     def decision_function(self, X):
    ...         return [self.vote] * len(X)
    """
    register_entry("classifier", cls)
    return cls


@overload
def register_measure[Registered: Callable[..., Any]](
    function: Registered, *, greater_is_better: bool = False
) -> Registered: ...
@overload
def register_measure[Registered: Callable[..., Any]](
    *, greater_is_better: bool = False
) -> Callable[[Registered], Registered]: ...
def register_measure(function: Any = None, *, greater_is_better: bool = False) -> Any:
    """In a plug-in, let a config list this function under `measures`.

    Parameters
    ----------
    function : callable
        From `(F, p, weights)` to one number. They are a fit's F and the true P(Z = +1) at the
        quadrature points of X, and those points' weights, which sum to 1.
    greater_is_better : bool
        Whether the best round and the best method have the greatest value, and not the least.

    Returns
    -------
    callable
        `function`, so that this can be a decorator. Without `function`, that decorator.

    Examples
    --------
    >>> @simcli.register_measure(greater_is_better=True)
    ... def sharpness(F, p, weights):
    ...     return weights @ abs(F)
    """
    if not isinstance(greater_is_better, bool):
        raise InputError(f"greater_is_better must be True or False, got {greater_is_better!r:.60}")
    if function is None:
        return partial(register_measure, greater_is_better=greater_is_better)
    register_entry("measure", function, MeasureFunction(function, greater_is_better))
    return function


def _find_plugin_traceback(error: BaseException) -> types.TracebackType | None:
    """Return the traceback of `error` from its first frame in a plug-in, or None."""
    frames = error.__traceback__
    while frames:
        if frames.tb_frame.f_globals.get("__name__", "").startswith(PLUGIN_MODULE_PREFIX):
            break
        frames = frames.tb_next
    return frames


def is_plugin_error(error: BaseException) -> bool:
    """Whether `error` was raised by a plug-in, or by code that one called."""
    return _find_plugin_traceback(error) is not None


@contextlib.contextmanager
def convert_plugin_errors() -> Iterator[None]:
    """Re-raise a plug-in's exception, or any SystemExit, as a `RunError` with its traceback."""
    try:
        yield
    except InputError, RunError:
        raise
    except (Exception, SystemExit) as error:
        if not (is_plugin_error(error) or isinstance(error, SystemExit)):
            raise
        raise RunError(f"a plug-in failed:\n{format_plugin_error(error)}") from None


def format_plugin_error(error: BaseException) -> str:
    """Format `error` as its type and message, after its traceback if a plug-in raised it."""
    frames = _find_plugin_traceback(error)
    if not frames and isinstance(error, InputError):
        return str(error)
    for frame, _ in traceback.walk_tb(frames):
        # Show the lines that ran, even if the file was since edited or is on another machine.
        if lines := frame.f_globals.get("__lines__"):
            path = frame.f_code.co_filename
            linecache.cache[path] = (0, None, [f"{line}\n" for line in lines], path)
    return "".join(traceback.format_exception(None, error, frames, chain=bool(frames))).strip()
