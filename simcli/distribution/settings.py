"""The `distribution` block of a config."""

from typing import Annotated, Any, Self

import pydantic
from pydantic import AfterValidator, Field, ValidationInfo

from simcli.distribution.features.base import UniformSettings
from simcli.distribution.features.beta import BetaSettings
from simcli.distribution.features.density import DensitySettings
from simcli.distribution.features.normal import NormalSettings
from simcli.distribution.fields import MAX_DIMENSION, FormulaText, Numbers
from simcli.distribution.models import registry
from simcli.distribution.models.base import JointDistribution, JointSettings
from simcli.distribution.models.formula import FormulaDistribution
from simcli.distribution.models.label_noise import NoisyDistribution
from simcli.distribution.models.presets import expand_preset
from simcli.distribution.user_function import UserFunction
from simcli.errors import SettingError
from simcli.formula import Formula, check_parameter_name, find_registered_functions
from simcli.schema import (
    KIND_DISCRIMINATOR,
    KIND_SHORTHAND,
    Integer,
    SettingsModel,
    list_imported_classes,
)

FeatureSettings = Annotated[
    UniformSettings | BetaSettings | DensitySettings | NormalSettings,
    KIND_DISCRIMINATOR,
    KIND_SHORTHAND,
]
# The blocks that can replace a formula and `features`, by config key.
JOINT_SETTINGS = {cls.config_key: cls for cls in list_imported_classes(registry, JointSettings)}
# A config gives exactly one of these.
MODEL_KEYS = ("log_odds", "probability", *JOINT_SETTINGS)


class _CommonFields(SettingsModel):
    dimension: Annotated[Integer, Field(ge=1, le=MAX_DIMENSION)]
    parameters: dict[Annotated[str, AfterValidator(check_parameter_name)], Numbers] = Field({})
    log_odds: FormulaText | None = None
    probability: FormulaText | None = None
    features: FeatureSettings = UniformSettings()
    prior: Annotated[float, Field(gt=0, lt=1)] = 0.5
    label_noise: Annotated[float, Field(ge=0, le=0.5)] = 0.0


_joint_fields: Any = {key: (model | None, None) for key, model in JOINT_SETTINGS.items()}
_JointFields: Any = pydantic.create_model("_JointFields", __base__=SettingsModel, **_joint_fields)


class DistributionSettings(_JointFields, _CommonFields):  # type: ignore[misc]
    """The syntax of formulas is validated here, and their values by `Distribution`."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _expand_preset(cls, config: Any) -> Any:
        return expand_preset(config)

    @pydantic.field_validator("*")
    @classmethod
    def _validate_against_dimension(cls, value: Any, info: ValidationInfo) -> Any:
        """Build each field that is cheap to build, so that an error is attributed to its key."""
        if {"dimension", "parameters"} <= info.data.keys():
            formula = getattr(value, "formula", value)
            if isinstance(formula, str):
                Formula(formula, info.data["dimension"], info.data["parameters"])
            if isinstance(value, BetaSettings | NormalSettings):
                value.build_features(info.data)
            if isinstance(value, JointSettings) and "prior" in info.data:
                value.build_joint(info.data)
        return value

    @pydantic.model_validator(mode="after")
    def _validate_model_choice(self) -> Self:
        keys = self._get_model_keys()
        if len(keys) != 1:
            expected = ", ".join(f"`{key}`" for key in MODEL_KEYS)
            actual = " and ".join(f"`{key}`" for key in keys) or "none"
            raise ValueError(f"expected exactly one of {expected}, got {actual}")
        [key] = keys
        if key in JOINT_SETTINGS and self.features != UniformSettings():
            raise SettingError(
                "features", f"`{key}` determines the distribution of X; remove one of the two"
            )
        if key not in JOINT_SETTINGS and self.prior != 0.5:
            raise SettingError(
                "prior",
                f"applies only to `classes`, got {self.prior} with `{key}`, which determines "
                "P(Z = +1) itself",
            )
        return self

    @pydantic.model_serializer(mode="wrap")
    def _omit_inapplicable_key(self, serialize: Any) -> Any:
        """A `JointSettings` determines the distribution of X, and a formula determines P(Z = +1).

        The unused default of `features` or `prior` would misdescribe the distribution.
        """
        inapplicable_key = "features" if self._get_model_keys()[0] in JOINT_SETTINGS else "prior"
        return {key: value for key, value in serialize(self).items() if key != inapplicable_key}

    def _get_model_keys(self) -> list[str]:
        """Return those of `MODEL_KEYS` that have a value."""
        return [key for key in MODEL_KEYS if getattr(self, key) is not None]

    def list_registered_functions(self) -> tuple[str, ...]:
        """Return the names of the registered functions that the formulas call."""
        return find_registered_functions(self.model_dump())

    def build_joint(self) -> JointDistribution:
        config = dict(self)
        [key] = self._get_model_keys()
        if key in JOINT_SETTINGS:
            joint: JointDistribution = config[key].build_joint(config)
        else:
            label_function = UserFunction(key, config[key], config)
            joint = FormulaDistribution(label_function, self.features.build_features(config))
        return NoisyDistribution(joint, self.label_noise) if self.label_noise else joint
