"""The blocks that can replace a formula. Importing a `JointSettings` subclass registers it."""

from simcli.distribution.models.normal_classes import ClassesSettings
