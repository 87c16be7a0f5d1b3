"""The results of a boosting study, which can also regenerate a sample and refit a replicate."""

import json
from typing import Any

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.errors import InputError
from simcli.runner import Results
from simcli.runner.execution.worker import limit_threads
from simcli.studies.boosting.cell import NUMERICS, BoostingCell


class BoostingResults(Results[BoostingCell]):
    def sample(self, cell: int = 0, replicate: int = 0) -> tuple[Floats, Ints]:
        """Regenerate a replicate's sample.

        Parameters
        ----------
        cell, replicate : int
            Zero-based indices, as in the tables.

        Returns
        -------
        X, z : ndarray
            Features, of shape (n, d), and labels ±1.

        Examples
        --------
        >>> X, z = results.sample(cell=0, replicate=3)
        """
        study_cell = self.require_replicate(cell, replicate)
        if study_cell.experiment.is_population:
            raise InputError(
                f"cell must have a finite n to have a sample, got cell {cell} with n = inf; "
                "`simcli replay` writes its quadrature nodes"
            )
        # A sample depends on no classifier library, so only `NUMERICS` must match the cell's.
        metadata_path = self.get_store(self.manifest["keys"][cell]).directory / "cell.json"
        if (
            metadata_path.exists()
            and json.loads(metadata_path.read_bytes())["numerics"] != NUMERICS
        ):
            self.require_refit(cell)
        X, z, _ = study_cell.experiment.draw_replicate(int(replicate)).sample
        return X, z.astype(np.int64)

    def fit(self, cell: int = 0, replicate: int = 0) -> Any:
        """Refit a replicate, exactly as the study fitted it.

        Parameters
        ----------
        cell, replicate : int
            Zero-based indices, as in the tables.

        Returns
        -------
        Ensemble or estimator
            What `simcli.boost` returns; or in a classifier's cell, its library's fitted object.
            For a sample of one class, that is scikit-learn's `DummyClassifier`. In a tuned cell,
            it is the chosen candidate with all its rounds. With `standardize`, it scales X itself.

        Examples
        --------
        >>> results.fit(cell=0, replicate=3).predict([[0.25], [0.75]]).shape
        (2,)
        """
        study_cell = self.require_replicate(cell, replicate)
        self.require_refit(cell)
        with limit_threads():
            data = study_cell.draw_replicate(int(replicate))
            return data.experiment.method.fit_model(data.sample, data.create_stream("fit"))
