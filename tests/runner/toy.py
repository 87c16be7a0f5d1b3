"""A minimal study type, the mean of random draws, whose replicates a test can count or fail.

`python -m tests.runner.toy` is the simcli command with this kind added.
"""

import os
import time
from pathlib import Path
from typing import Annotated, Literal, override

import numpy as np
import threadpoolctl
from pydantic import Field

from simcli.api import STUDY_TYPES
from simcli.config.inputs import InputFile
from simcli.config.settings import Settings, attribute_errors_to
from simcli.errors import InputError
from simcli.runner.cell import Cell
from simcli.runner.study_type import StudyType
from simcli.schema import KIND_DISCRIMINATOR, KIND_SHORTHAND, Count, Integer, SettingsModel
from simcli.studies.streams import create_stream


class Normal(SettingsModel):
    kind: Literal["normal"] = "normal"
    scale: Annotated[float, Field(gt=0)] = 1


class Student(SettingsModel):
    kind: Literal["student"]
    degrees: Integer


class Hooks(SettingsModel):
    """Test hooks for the replicates. None is part of the cache key."""

    log: str | None = None
    delay: float = 0  # seconds per replicate
    fail_at: int | None = None
    exit_at: int | None = None
    gigabytes: float = 0


class ToySettings(Settings):
    sample_sizes: list[Integer]
    noise: Annotated[Normal | Student, KIND_DISCRIMINATOR, KIND_SHORTHAND] = Normal()
    shift: InputFile | None = None
    rounds: Count = 1
    hooks: Hooks = Hooks()


class ToyCell(Cell):
    def __init__(self, settings, n):
        self.settings = settings
        self.n = n
        self.labels = {"n": n}
        self.replicates = settings.replicates
        self.shift = float(settings.shift.content) if settings.shift else 0.0

    @override
    def get_cache_key_fields(self):
        return {"n": self.n, "shift": self.shift} | self.settings.model_dump(
            include={"seed", "noise"}
        )

    @override
    def estimate_runtime(self):
        return self.settings.hooks.delay + 1e-4

    @override
    def estimate_memory(self):
        return self.settings.hooks.gigabytes * 1e9

    @override
    def compute_replicate(self, replicate_index):
        hooks = self.settings.hooks
        noise = self.settings.noise
        time.sleep(hooks.delay)
        if replicate_index == hooks.fail_at:
            raise FloatingPointError("the draw overflowed")
        if replicate_index == hooks.exit_at:
            os._exit(9)
        if hooks.log:
            with Path(hooks.log).open("a") as log:
                log.write(f"{os.getpid()} {self.n} {replicate_index}\n")
        rng = create_stream(self.settings.seed, self.n, replicate_index, "noise")
        if noise.kind == "normal":
            draws = self.shift + noise.scale * rng.normal(size=self.n)
        else:
            draws = self.shift + rng.standard_t(noise.degrees, self.n)
        return {"mean": draws.mean(), "pe": draws, "positives": draws[draws > 0]}

    @override
    def is_precise(self, rows, relative_se):
        return rows["mean"].std(ddof=1) / len(rows["mean"]) ** 0.5 <= relative_se

    @override
    def build_tables(self, rows):
        means = rows["mean"]
        summary = {"replicates": len(means), "mean": means.mean()}
        return {
            "summary": summary | {"max_positives": rows["positives"].shape[1]},
            "replicates": {"replicate": np.arange(len(means)), "mean": means},
        }

    @override
    def build_check_record(self):
        return {"truth": self.shift}

    @override
    def replay_replicate(self, replicate_index, directory, options):
        return {"draws": {"draw": self.compute_replicate(replicate_index)["pe"]}}


class ToyStudy(StudyType):
    settings_model = ToySettings

    @override
    def plan_cells(self, settings):
        with attribute_errors_to("sample_sizes"):
            if 13 in settings.sample_sizes:
                raise InputError("13 is unlucky")
        return [ToyCell(settings, n) for n in settings.sample_sizes]

    @override
    def build_study_tables(self, results):
        return {"totals": {"replicates": [sum(results.counts)]}, "nothing": {"a": []}}

    @override
    def format_summary_row(self, row):
        return {"mean": f"{row['mean']:.3f}"}

    @override
    def format_check(self, check):
        return {"truth": str(check["truth"])}, ["The mean is unbiased."]


REGISTRATION = {"toy": ToyStudy}


class ThreadCounter(ToyCell):
    @override
    def compute_replicate(self, replicate_index):
        return {"threads": max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())}


if __name__ == "__main__":
    from simcli.__main__ import start

    # Imported by name, so that its classes pickle for workers.
    from tests.runner import toy

    STUDY_TYPES.update(toy.REGISTRATION)
    start()
