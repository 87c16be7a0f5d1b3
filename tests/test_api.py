"""A run preserves the state of the calling process, and overrides are parsed as typed."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib as mpl
import pytest
import threadpoolctl

import simcli
from simcli import InputError
from simcli.api import read_study

SINE = {"distribution": {"dimension": 1, "log_odds": "x1-0.5"}, "sample_sizes": 20, "rounds": 5}


def test_concurrent_runs_neither_use_nor_change_the_callers_settings():
    def draw_figures(out):
        simcli.run(SINE | {"replicates": 2}, out, jobs=1)
        return {path.name: path.read_bytes() for path in Path(out).glob("figures/*")}

    expected = draw_figures("expected")
    with mpl.rc_context({"axes.grid": True, "text.usetex": True}):
        settings = mpl.rcParams.copy()
        blas = threadpoolctl.threadpool_info()
        with ThreadPoolExecutor(2) as threads:
            assert list(threads.map(draw_figures, "ab")) == [expected, expected]
        assert dict.__eq__(mpl.rcParams, settings)
        assert threadpoolctl.threadpool_info() == blas


@pytest.mark.parametrize(
    ("override", "hint"),
    [
        ("sample_sizes=100,1000", "'sample_sizes=[100,1000]'"),
        ("hypotheses=stumps,trees", "'sweep.hypotheses=[stumps,trees]'"),
        ("seed=[1, 2]", "'sweep.seed=[1, 2]'"),
        ("replicates=1,000", "thousands separator"),
    ],
)
def test_an_override_with_several_values_suggests_a_valid_form(override, hint):
    with pytest.raises(InputError) as error:
        read_study(SINE, [override])
    assert hint in str(error.value)


@pytest.mark.parametrize("name", ["run #2", "a: b", "[draft] x", "Ann's"])
def test_a_name_override_is_not_parsed_as_yaml(name):
    assert read_study(SINE, [f"name={name}"]).name == name
