import os
import subprocess
import sys

import numpy as np

FIT_SCRIPT = """
import numpy as np, simcli, unittest.mock
from simcli.boosting.trees import fixed_point
from simcli.boosting.learners.greedy import learner
np.seterr(all="ignore")
for d in (1, 2, 3):
    distribution = simcli.Distribution(dimension=d, log_odds=f"2*sin(9*x1 + 3*x{d})")
    X, z = distribution.sample(70, np.random.default_rng(0))
    weights = np.random.default_rng(1).uniform(1, 2, 70)
    for hypotheses in ("stumps", {"kind": "trees", "leaves": 4}, "optimal_trees", "rectangles"):
        for booster in ("adaboost", "logistic"):
            fit = simcli.boost(X, z, hypotheses, booster, 6, weights)
            print(*fit.weighted_errors)
    large_sample = distribution.sample(200, np.random.default_rng(2))
    with unittest.mock.patch.object(learner, "get_small_node_limit", lambda *_: 120):
        sample_weight = np.random.default_rng(3).uniform(1, 2, 200)
        trees = {"kind": "trees", "leaves": 5}
        print(*simcli.boost(*large_sample, trees, "logitboost", 2, sample_weight).alphas)
    for booster in ("real_adaboost", {"kind": "gradient_boosting", "subsample": 0.7}):
        print(*simcli.boost(X, z, {"kind": "trees", "leaves": 3}, booster, 3, weights).alphas)
    scoring = "exact" if d < 3 else {"kind": "sobol", "points": 64}
    print(*simcli.prediction_error(fit, distribution, scoring))
for booster in ("adaboost", "real_adaboost"):
    fit = simcli.boost(X, z, {"kind": "trees", "leaves": 3}, booster, 24, weights)
    arguments = (fit.trees, X.T.copy(), np.linspace(-9, 9, 70), np.arange(70))
    print(*fixed_point.add_trees_fixed_point(*arguments))
"""


def test_compiled_kernels_agree_with_bounds_checked_python():
    outputs = [
        subprocess.check_output(
            [sys.executable, "-c", FIT_SCRIPT],
            env=os.environ | {"NUMBA_DISABLE_JIT": flag},
            text=True,
        )
        for flag in "01"
    ]
    compiled, interpreted = (np.array(text.split(), float) for text in outputs)
    assert len(compiled) == 234
    np.testing.assert_allclose(interpreted, compiled, rtol=0, atol=1e-12)
