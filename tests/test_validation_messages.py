from typing import Annotated, Literal

import pytest
from pydantic import Field

from simcli.errors import InputError
from simcli.schema import Integer, SettingsModel, validate_settings


class ExampleSettings(SettingsModel):
    size: Annotated[Integer, Field(ge=1, le=10)] = 1
    rate: Annotated[float, Field(gt=0, lt=1)] = 0.5
    mode: Literal["a", "b"] = "a"
    sizes: Annotated[list[Integer], Field(min_length=1)] = Field([1])


@pytest.mark.parametrize(
    ("data", "key", "constraint", "value"),
    [
        ({"size": "x"}, "size", "an integer", "'x'"),
        ({"size": True}, "size", "an integer", "True"),
        ({"size": 0}, "size", ">= 1", "0"),
        ({"size": 11}, "size", "<= 10", "11"),
        ({"rate": -1}, "rate", "> 0", "-1"),
        ({"rate": 2}, "rate", "< 1", "2"),
        ({"mode": "c"}, "mode", "'a' or 'b'", "'c'"),
        ({"sizes": []}, "sizes", "at least 1 item", "[]"),
        ({"sizes": [1, 2.5]}, "sizes[1]", "an integer", "2.5"),
    ],
)
def test_message_has_the_key_the_constraint_and_the_value(data, key, constraint, value):
    with pytest.raises(InputError) as error:
        validate_settings(ExampleSettings, data)
    assert str(error.value).startswith(f"{key}: expected ")
    assert str(error.value).endswith(f"{constraint}, got {value}")
