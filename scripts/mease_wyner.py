"""Plot the curves of configs/mease-wyner.yaml with the published values: `make fig-mease-wyner`.

The values are read from the vector paths of Figures 1 and 2 in Mease and Wyner (2008), "Evidence
Contrary to the Statistical View of Boosting", JMLR 9. Their Monte Carlo error is about 0.003.
"""

import sys

import pandas as pd
from matplotlib.figure import Figure

import simcli
from simcli.report.canvas import Canvas
from simcli.report.style import styled

KEYS = ["distribution.parameters.q", "hypotheses.depth"]
ROUNDS = [10, 100, 400, 1000]
PUBLISHED_ERRORS = {
    (0.1, 1): [0.2559, 0.2567, 0.2694, 0.2773],
    (0.1, 3): [0.2977, 0.2556, 0.2477, 0.2459],
    (0.0, 1): [0.1517, 0.0995, 0.1034, 0.1060],
    (0.0, 3): [0.1761, 0.1244, 0.1161, 0.1151],
}


def main(output_directory: str) -> None:
    results = simcli.load(output_directory)
    published = pd.DataFrame(
        [
            (*key_values, *point)
            for key_values, errors in PUBLISHED_ERRORS.items()
            for point in zip(ROUNDS, errors, strict=True)
        ],
        columns=[*KEYS, "round", "published"],
    )
    path = results.path[[*KEYS, "round", "pe", "pe_se"]].merge(published, "left")
    comparison = path.dropna(subset="published").eval("difference = pe - published")
    comparison.to_csv(results.folder / "published.csv", index=False)
    print(comparison.to_string(index=False))

    with styled():
        canvas = Canvas(Figure())
        facets = canvas.create_facets(
            path, KEYS, "Round $t$", "Prediction error", log="x", share="x"
        )
        for ax, curves in facets:
            for curve in curves:
                rounds = curve.rows["round"]
                ax.plot(rounds, curve.rows["pe"], color=curve.color)
                ax.plot(rounds, curve.rows["published"], "o", color=curve.color, mfc="none")
        canvas.add_legend_entry(
            "Mease and Wyner (2008)", color="0.35", mfc="none", marker="o", linestyle=""
        )
        canvas.save_figure(results.folder / "figures", "published")


if __name__ == "__main__":
    main(sys.argv[1])
