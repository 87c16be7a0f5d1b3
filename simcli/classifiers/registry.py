"""The classes that a `kind` can name. A `kind` is looked up in fixed lists, and never imported."""

import functools
import importlib
import inspect
from types import ModuleType

lazy from sklearn.utils import all_estimators

from simcli.errors import InputError
from simcli.plugins import PLUGIN_HINT, get_entries
from simcli.validation_messages import suggest_name

OPTIONAL_LIBRARIES = {"LGBMClassifier": "lightgbm", "XGBClassifier": "xgboost"}


@functools.cache
def get_sklearn_classes() -> dict[str, type]:
    return dict(all_estimators("classifier"))


@functools.cache
def get_string_options(parameter_name: str) -> frozenset[str]:
    """Return the strings that any scikit-learn classifier accepts for a parameter of this name."""
    options: set[object] = set()
    for cls in get_sklearn_classes().values():
        for constraint in getattr(cls, "_parameter_constraints", {}).get(parameter_name, ()):
            options.update(getattr(constraint, "options", ()))
    return frozenset(option for option in options if isinstance(option, str))


def is_library_classifier(kind: str) -> bool:
    return kind in OPTIONAL_LIBRARIES or kind in get_sklearn_classes()


def import_library(kind: str) -> ModuleType:
    if not is_library_classifier(kind):
        kinds = [*get_entries("classifier"), *OPTIONAL_LIBRARIES, *get_sklearn_classes()]
        hint = suggest_name(kind, kinds)
        raise InputError(f"no library or loaded plug-in has {kind!r} ({PLUGIN_HINT}); {hint}")
    name = OPTIONAL_LIBRARIES.get(kind, "sklearn")
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        raise InputError(f"{kind} requires {name}, which is missing: pip install {name}") from None
    except (ImportError, OSError, ValueError) as error:  # such as a missing OpenMP runtime
        raise InputError(f"{kind} requires {name}, which failed to import: {error}") from None


def load_library_class(kind: str) -> type:
    library = import_library(kind)
    return getattr(library, kind) if kind in OPTIONAL_LIBRARIES else get_sklearn_classes()[kind]


@functools.cache
def get_named_parameters(cls: type) -> dict[str, inspect.Parameter]:
    """Return the named parameters of the constructor, and of those that receive its **kwargs.

    What LightGBM and XGBoost take only through **kwargs can name files and hosts, and is excluded.
    """
    named: dict[str, inspect.Parameter] = {}
    for base in (base for base in cls.__mro__[:-1] if "__init__" in vars(base)):
        _, *parameters = inspect.signature(vars(base)["__init__"]).parameters.values()
        for parameter in parameters:
            if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                named.setdefault(parameter.name, parameter)
        if all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters):
            break
    return named
