"""The config keys of a routing study."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from simcli.config import Settings
from simcli.schema import Integer
from simcli.studies.routing.specs import DemandSetting, NetworkSetting


def _normalize_method(value: Any) -> Any:
    """Convert `Paths` or `{kind: paths}` to `paths`."""
    if isinstance(value, Mapping) and list(value) == ["kind"]:
        value = value["kind"]
    return value.strip().lower() if isinstance(value, str) else value


class RoutingSettings(Settings):
    network: NetworkSetting
    demands: DemandSetting
    method: Annotated[Literal["paths", "experts"], BeforeValidator(_normalize_method)] = "paths"
    epsilon: Annotated[float, Field(ge=1e-6, lt=1)] = 0.01
    roundings: Annotated[Integer, Field(ge=1, le=10**6)] = 1000
