"""Writes the self-contained report.html, the figure files and the LaTeX tables."""

import base64
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from simcli.report.figures import draw_figure, get_figure_specs
from simcli.report.formatting import format_count
from simcli.report.latex import render_latex
from simcli.report.style import styled
from simcli.report.tables import ReportContents

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    trim_blocks=True,
    undefined=jinja2.StrictUndefined,
)


def write_report(results: Any, style: str | Path | None = None) -> None:
    """Write the report to the output directory of `results`. `style` is passed to `styled`."""
    figure_directory = results.folder / "figures"
    figure_directory.mkdir(exist_ok=True)
    contents: ReportContents = results.study_type.build_report_contents(results)
    figures = []
    with styled(style):
        for name, spec in get_figure_specs(results).items():
            canvas = draw_figure(results, spec, Figure())
            canvas.save_figure(figure_directory, name)
            png = base64.b64encode((figure_directory / f"{name}.png").read_bytes()).decode()
            caption = spec.build_caption(canvas)
            figures.append({"png": png, "caption": caption, "is_wide": len(canvas.axes) > 1})
    tables = [table for table in contents.tables if table.has_numbers]
    html = _TEMPLATES.get_template("page.html").render(
        results=results,
        description=contents.description,
        settings=contents.distinct_settings,
        tables=tables,
        figures=figures,
        appendix_tables=contents.appendix_tables,
        format_count=format_count,
    )
    (results.folder / "report.html").write_bytes(html.lstrip().encode())
    for table in tables:
        if table.file_stem:
            (results.folder / f"{table.file_stem}.tex").write_bytes(render_latex(table).encode())
