"""Exceptions that the command prints as a message, without a traceback."""

from typing import override


class InputError(ValueError):
    """Invalid input. The command prints the message and exits with status 2."""


class SettingError(InputError):
    """An invalid value for the dotted config key `key`, whose line is added to the message."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(key, message)  # both, so that it can be unpickled
        self.key = key

    @override
    def __str__(self) -> str:
        return str(self.args[1])


class RunError(RuntimeError):
    """A run failed. Its completed replicates are stored, and the command exits with status 1."""
