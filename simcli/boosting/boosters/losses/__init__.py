"""Convex losses of the margin. A loss's name in a config is its class name in snake case."""

from pydantic.alias_generators import to_snake

from simcli.boosting.boosters.losses import registry
from simcli.boosting.boosters.losses.base import Loss
from simcli.schema import list_imported_classes

LOSSES = {to_snake(cls.__name__): cls() for cls in list_imported_classes(registry, Loss)}
