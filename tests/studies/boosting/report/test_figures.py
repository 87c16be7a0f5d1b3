import re

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.text import Text

from simcli.errors import InputError
from simcli.report.figures import define_figure, draw_figure, get_figure_specs
from simcli.report.page import write_report
from simcli.report.style import styled
from simcli.studies.boosting.figures import registry
from simcli.studies.boosting.figures.registry import list_figures

SADDLE = {"dimension": 2, "log_odds": "24*(x1-0.5)*(x2-0.5)"}


def get_legend_texts(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def assert_layout_is_valid(figure):
    """Assert that no panel is clipped or under the legend, and that log axes have 3 ticks."""
    figure.draw_without_rendering()
    for axis in (axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)):
        low, high = sorted(axis.get_view_interval())
        ticks = [tick for tick in axis.get_majorticklocs() if 0.999 * low <= tick <= 1.001 * high]
        assert axis.get_scale() != "log" or len(ticks) >= 3
    for ax in figure.axes:
        box = ax.get_tightbbox()
        assert figure.bbox.padded(1).contains(*box.min)
        assert figure.bbox.padded(1).contains(*box.max)
        assert not any(legend.get_window_extent().overlaps(box) for legend in figure.legends)


def test_every_figure_that_applies_is_written_as_png_and_pdf(full_results):
    without_data = {"regions", "log_loss", "brier", "calibration", "margins", "bias_variance"}
    names = set(list_figures(full_results)) - without_data
    files = {path.name for path in (full_results.folder / "figures").iterdir()}
    assert files == {f"{name}.{suffix}" for name in names for suffix in ("png", "pdf")}


def test_figures_are_listed_in_the_order_of_the_registry_s_imports(full_results, monkeypatch):
    def draw_edges(results, canvas, cells):
        pass

    monkeypatch.setattr(registry, "draw_edges", define_figure()(draw_edges), raising=False)
    names = list(list_figures(full_results))
    assert names[3:7] == ["excess", "best_round", "contrasts", "window"]
    assert names[-2:] == ["convergence", "edges"]


def test_paths_plot_the_tabulated_values_and_the_bayes_error(run_study):
    results = run_study()
    figure = results.plot("paths")
    plotted = [list(line.get_ydata()) for line in figure.axes[0].lines]
    for _, row in results.summary.iterrows():
        assert list(results.path["pe"][results.path["cell"] == row["cell"]]) in plotted
        assert [row["min_pe"]] in plotted
        assert [row["bayes_error"]] * 2 in plotted
    assert get_legend_texts(figure)[:2] == ["$n = 50$", "$n = 200$"]
    assert figure.get_figwidth() == 3.5


def test_a_method_keeps_its_color_in_figures_that_omit_another_method(run_study):
    classifiers = {"line": "LogisticRegression", "forest": {"kind": "RandomForestClassifier"}}
    classifiers["forest"]["n_estimators"] = 3
    results = run_study(classifiers=classifiers)

    def get_colors(name):
        legend = results.plot(name).legends[0]
        pairs = zip(legend.get_texts(), legend.legend_handles, strict=True)
        return {text.get_text(): line.get_color() for text, line in pairs}

    assert "line" not in get_colors("best_round")
    assert get_colors("best_round")["forest"] == get_colors("excess")["forest"]


def test_each_excess_curve_has_its_power_law_over_its_range(run_study):
    results = run_study(sweep={"booster": ["adaboost", "logistic"]}, rounds=1000, replicates=30)
    ax = results.plot("excess").axes[0]
    lines = [line for line in ax.lines if line.get_linewidth() > 3]
    texts = ax.artists[0].get_child().get_children()
    pattern = r"\$n\^\{(.+)\}\$ \((.+) to (.+)\), \$50 \\leq n \\leq 200\$"
    for line, text, rate in zip(lines, texts, results.table("rates").itertuples(), strict=True):
        slope = np.divide(*np.diff(np.log(line.get_data()))[::-1])
        assert slope == pytest.approx(rate.excess_exponent)
        numbers = re.fullmatch(pattern, text.get_text().replace("−", "-")).groups()
        exponent, low, high = map(float, numbers)
        assert exponent == round(rate.excess_exponent, 2)
        assert low <= rate.excess_exponent_low < low + 0.01
        assert high - 0.01 < rate.excess_exponent_high <= high


def test_forty_cells_get_a_panel_for_each_combination_and_a_color_for_each_n(run_study):
    sweep = {"distribution.parameters.a": [1, 2, 3, 4, 5], "booster.shrinkage": [1, 0.5]}
    figure = run_study(sample_sizes=[20, 40, 80, 160], sweep=sweep).plot("paths")
    assert len(figure.axes) == 10
    assert figure.axes[1].get_title() == "$a = 1$, shrinkage = $0.5$"
    assert_layout_is_valid(figure)


def test_with_one_sample_size_the_excess_is_plotted_against_the_swept_key(run_study):
    numbers = run_study(sample_sizes=50, sweep={"distribution.parameters.a": [3, 1, 2]})
    assert list(numbers.plot("excess").axes[0].containers[0].lines[0].get_xdata()) == [1, 2, 3]
    names = run_study(sample_sizes=50, sweep={"booster": ["squared", "hedge"]})
    labels = names.plot("excess").axes[0].get_xticklabels()
    assert [label.get_text() for label in labels] == ["Squared loss", "Majority vote"]


def test_regions_have_a_panel_for_each_method_at_the_largest_size(run_study):
    sweep = {"hypotheses": ["stumps", "perceptrons"]}
    figure = run_study(distribution=SADDLE, sweep=sweep).plot("regions")
    assert [ax.get_title()[:14] for ax in figure.axes] == ["Stumps\n$n = 20", "Perceptrons\n$n"]
    assert_layout_is_valid(figure)


@pytest.mark.parametrize(
    "keys",
    [
        {"replicates": 1},
        {"sample_sizes": "inf", "population": {"rounds": 1}, "diagnostics": True},
        {"distribution": {"dimension": 1, "log_odds": 0}, "diagnostics": True},
        {"distribution": {"dimension": 1, "log_odds": 800}, "booster": "hedge", "stopping": "cv"},
    ],
)
def test_degenerate_studies_are_drawn_without_a_warning(run_study, keys, recwarn):
    results = run_study(**keys)
    for name in get_figure_specs(results):
        assert_layout_is_valid(results.plot(name))
    assert [str(warning.message) for warning in recwarn] == []


def test_a_figure_is_drawn_on_the_user_s_axes(run_study):
    results = run_study()
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert results.plot("excess", ax=right) is figure
    assert (len(left.lines), right.get_yscale()) == (0, "log")
    data_top = right.transData.transform((50, right.dataLim.y1))[1]
    assert right.get_legend().get_window_extent().y0 > data_top
    with pytest.raises(InputError, match=r"1 panel.*got 2"):
        results.plot("paths", ax=[left, right])
    with pytest.raises(InputError, match="they have: paths, "):
        results.plot("stopping")


def test_a_style_file_changes_the_figures_and_the_same_style_gives_the_same_bytes(
    run_study, tmp_path
):
    results = run_study(sample_sizes="inf", figures=True)
    png, pdf = (results.folder / f"figures/paths.{suffix}" for suffix in ("png", "pdf"))
    original = pdf.read_bytes()
    (tmp_path / "wide.mplstyle").write_text("figure.figsize: 5, 3\nsavefig.dpi: 40\n")
    write_report(results, tmp_path / "wide.mplstyle")
    assert imread(png).shape[1] == 200
    write_report(results)
    assert pdf.read_bytes() == original


@pytest.mark.parametrize("key", ["font.size", "image.cmap", "font.family"])
def test_a_style_file_with_an_invalid_value_is_rejected(full_results, tmp_path, key):
    (tmp_path / "bad.mplstyle").write_text(f"{key}: absent\n")
    with pytest.raises(InputError, match="absent"):
        write_report(full_results, tmp_path / "bad.mplstyle")


def test_a_missing_font_falls_back_to_the_next_without_a_warning(run_study, tmp_path, caplog):
    results = run_study(sample_sizes="inf")
    (tmp_path / "fonts.mplstyle").write_text("font.family: Absent, DejaVu Sans\n")
    caplog.clear()
    write_report(results, tmp_path / "fonts.mplstyle")
    assert b"DejaVuSans" in (results.folder / "figures/paths.pdf").read_bytes()
    assert caplog.messages == []


def test_more_stopping_rules_than_palette_colors_each_have_a_color_and_a_legend_entry(run_study):
    rules = [{"kind": "schedule", "rounds": rounds} for rounds in range(1, 13)]
    figure = run_study(stopping=rules).plot("stopping")
    assert len(get_legend_texts(figure)) == 13
    assert len({str(line.get_color()) for line in figure.legends[0].get_lines()}) == 13


def test_cells_with_no_excess_get_no_empty_panel_or_figure(run_study):
    sweep = {"distribution.parameters.a": [0, 1, 2], "booster.shrinkage": [1, 0.5]}
    assert len(run_study(sweep=sweep).plot("excess").axes) == 2
    assert "stopping" not in get_figure_specs(
        run_study(stopping="cv", sweep={"distribution.parameters.a": 0})
    )


def test_a_few_sizes_are_the_ticks_and_make_one_curve_even_when_swept(run_study):
    ax = run_study(sweep={"sample_sizes": [20, 50, 130]}).plot("excess").axes[0]
    assert list(ax.containers[0].lines[0].get_xdata()) == list(ax.get_xticks()) == [20, 50, 130]


def test_the_legend_names_a_formula_s_key_and_a_character_without_a_glyph(run_study, recwarn):
    formulas = run_study(sample_sizes=20, sweep={"rounds": [5, "n"]}).plot("paths")
    assert get_legend_texts(formulas)[:2] == ["rounds = $5$", "rounds = $n$"]
    names = run_study(sample_sizes=20, sweep={"case": {"雪 é": {}, "b": {"seed": 1}}}).plot("paths")
    assert get_legend_texts(names)[0] == "U+96EA é"
    assert [str(warning.message) for warning in recwarn] == []


@pytest.mark.parametrize("n", [20, 50, 1000])
def test_a_single_size_is_centered_on_its_axis(run_study, n):
    figure = run_study(sample_sizes=n, replicates=1).plot("excess")
    assert_layout_is_valid(figure)
    low, high = figure.axes[0].get_xlim()
    assert low < 0.9 * n < 1.1 * n < high


def test_the_cost_s_axis_shows_a_path_that_never_falls_below_zero(run_study):
    results = run_study(
        distribution={"dimension": 1, "log_odds": 0}, sample_sizes=8, diagnostics=True
    )
    minimum = results.path["log_population_cost"].min()
    assert 0.05 < minimum < results.plot("cost").axes[0].get_ylim()[1]


def test_the_error_bars_of_curves_in_one_panel_do_not_overlap(run_study):
    figure = run_study(sweep={"booster": ["adaboost", "logistic", "squared"]}).plot("excess")
    figure.draw_without_rendering()
    lines = [bars.lines[0] for bars in figure.axes[0].containers if len(bars.lines[0].get_xdata())]
    positions = {line.get_transform().transform((50, 1))[0] for line in lines}
    assert np.diff(sorted(positions)).min() > 2 * figure.dpi / 72
    assert len(positions) == 3


def test_every_n_in_a_legend_has_the_same_notation(run_study):
    assert get_legend_texts(run_study(sample_sizes=[100, 300]).plot("paths"))[0] == "$n = 100$"
    powers = get_legend_texts(run_study(sample_sizes=[10, 1e4], replicates=1).plot("paths"))
    assert powers[:2] == ["$n = 10^{1}$", "$n = 10^{4}$"]


def test_a_caption_describes_only_what_its_figure_shows(run_study):
    results = run_study(distribution=SADDLE, sample_sizes=50, replicates=1, figures=True)
    captions = re.findall("<figcaption>(.*)", (results.folder / "report.html").read_text("utf-8"))
    assert "A dot marks each minimum" in captions[0]
    assert not re.search("nearest|power|ended|Bars|Bands", " ".join(captions))


def test_every_font_of_the_slides_is_larger(full_results):
    def get_font_sizes(style):
        with styled(style):
            figures = [
                draw_figure(full_results, spec, Figure()).finish_figure()
                for spec in get_figure_specs(full_results).values()
            ]
            return {text.get_size() for figure in figures for text in figure.findobj(Text)}

    assert min(get_font_sizes("slides")) > max(get_font_sizes(None))


@pytest.mark.parametrize("name", ["margins", "calibration"])
def test_the_legend_is_sorted_when_the_first_panel_lacks_a_value(run_study, name):
    figure = run_study(sample_sizes=[200, 50], rounds="n", measures=name).plot(name)
    assert get_legend_texts(figure) == [f"Round {t}" for t in (1, 10, 50, 100, 200)]


def test_the_margins_figure_labels_its_values_as_mean_quantiles(run_study):
    results = run_study(sample_sizes=50, measures={"kind": "margins", "rounds": 1})
    ax = results.plot("margins").axes[0]
    table = results.table("margins")
    np.testing.assert_array_equal(ax.lines[-1].get_xydata(), table[["quantile", "margin"]])
    assert ax.get_xlabel().startswith("Quantile level")
    assert ax.get_ylabel().startswith("Mean $q$-quantile")
