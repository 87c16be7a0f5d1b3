"""The base class for measures that give a table for each round, and so use only a few rounds."""

import math
from typing import Annotated, Self, override

import numpy as np
from pydantic import BeforeValidator, Field

from simcli.arrays import Ints
from simcli.errors import InputError
from simcli.schema import Integer, coerce_to_list
from simcli.studies.boosting.experiment import Experiment
from simcli.studies.boosting.measures.base import Measure
from simcli.studies.boosting.methods.base import MAX_ROUNDS

MAX_SNAPSHOTS = 100
Round = Annotated[Integer, Field(ge=1, le=MAX_ROUNDS)]
RoundList = Annotated[
    list[Round], Field(min_length=1, max_length=MAX_SNAPSHOTS), BeforeValidator(coerce_to_list)
]


class SnapshotMeasure(Measure):
    kind: str
    rounds: RoundList | None = None

    @override
    def resolve_parameters(self, experiment: Experiment) -> Self:
        """Reject a round past the study's key `rounds`. Other paths use their last round."""
        if self.rounds is None or not experiment.method.has_configured_rounds:
            return self
        horizon = experiment.method.rounds
        if not experiment.is_population and max(self.rounds) > horizon:
            raise InputError(
                f"{self.kind} at round {max(self.rounds):,} is past the horizon of {horizon:,}"
                f" for n = {experiment.n:,}; increase `rounds`"
            )
        return self.model_copy(update={"rounds": self.get_snapshot_rounds(experiment).tolist()})

    def get_snapshot_rounds(self, experiment: Experiment) -> Ints:
        """Return the sorted `rounds`, which by default are 1, 10, 100, … and the last."""
        horizon = experiment.method.rounds
        decades = [10**power for power in range(int(math.log10(horizon)) + 2)]
        return np.array(sorted({min(t, horizon) for t in self.rounds or decades}))
