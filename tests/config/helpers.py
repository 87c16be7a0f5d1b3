from pathlib import Path

import pytest

from simcli import InputError
from simcli.api import read_study

BASE_YAML = "kind: toy\nsample_sizes: [2]\n"


def read_yaml(text, *overrides):
    Path("c.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_study("c.yaml", overrides)


def assert_rejected(text, message):
    with pytest.raises(InputError) as error:
        read_yaml(BASE_YAML + text)
    assert str(error.value).startswith("c.yaml")
    assert message in str(error.value)
