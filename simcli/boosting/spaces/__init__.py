"""Hypothesis spaces. `Hypotheses` is the pydantic annotation for a choice among them."""

from typing import TYPE_CHECKING

from simcli.boosting.spaces import registry
from simcli.boosting.spaces.base import Space as Space
from simcli.schema import create_kind_union, list_imported_classes

if TYPE_CHECKING:  # mypy cannot evaluate the union
    Hypotheses = Space
else:
    Hypotheses = create_kind_union(list_imported_classes(registry, Space))
