import html
import os
import re
import shutil
import subprocess

import pytest

import simcli
from simcli.report.latex import render_latex
from simcli.report.tables import ReportTable
from simcli.studies.boosting.report import formatting

requires_latex = pytest.mark.skipif(
    not (shutil.which("pdflatex") or os.environ.get("CI")),
    reason="needs pdflatex, which CI must have",
)


def compile_latex(directory, name):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", name]
    process = subprocess.run(command, cwd=directory, capture_output=True, check=False)
    assert process.returncode == 0, process.stdout[-1000:]


def test_the_page_is_self_contained_and_escapes_names(full_results):
    page = (full_results.folder / "report.html").read_text(encoding="utf-8")
    sources = re.findall(r'(?:src|href)="([^,"]*)', page)
    assert sources == ["data:image/png;base64"] * len(
        list(full_results.folder.glob("figures/*.png"))
    )
    assert "<script" not in page
    assert f"<h1>{full_results.name}</h1>" in html.unescape(page)


def test_the_page_states_the_setting_the_results_and_their_provenance(full_results):
    page = html.unescape((full_results.folder / "report.html").read_text(encoding="utf-8"))
    page = re.sub("</?span>", "", page)
    row = full_results.summary.iloc[1]
    expected = [
        "a*sin(4*pi*x1)",
        "Majority vote, γ = 0.1",
        formatting.format_min_excess(row),
        *full_results.entries[0].cell.build_check_record()["reasons"].values(),
        *(f"<h2>{title}</h2>" for title in ("Local slopes", "Comparisons", "Stopping rules")),
        f'<td class="number">{full_results.name}</td>',  # the baseline of the comparisons
        full_results.config_text,
        full_results.manifest["versions"]["numba"],
    ]
    assert [text for text in expected if text not in page] == []
    assert not re.search(r">nan|Partial", page)


def test_a_routing_study_has_a_page_and_a_table(tmp_path):
    config = {"kind": "routing", "network": {"kind": "ring", "nodes": 8}, "demands": "all_pairs"}
    simcli.run(config | {"replicates": 1}, out=tmp_path, jobs=1)
    assert "ring(nodes=8)" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "\n1 & 8 & " in (tmp_path / "summary.tex").read_text(encoding="utf-8")


@requires_latex
@pytest.mark.parametrize("stem", ["summary", "comparisons", "rates", "stopping"])
def test_the_latex_tables_compile_alone_and_inside_a_paper(full_results, tmp_path, stem):
    shutil.copy(full_results.folder / f"{stem}.tex", tmp_path / "summary.tex")
    compile_latex(tmp_path, "summary.tex")
    paper = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{summary}"
    (tmp_path / "paper.tex").write_text(paper + r"\typeout{the paper continues}\end{document}")
    compile_latex(tmp_path, "paper.tex")
    assert b"the paper continues" in (tmp_path / "paper.log").read_bytes()


@requires_latex
def test_any_character_compiles_in_a_table_of_several_pages(tmp_path):
    rows = [[chr(code) + "x", "1"] for code in [*range(0x400), 0x96EA, 0x1F600]]
    table = render_latex(ReportTable("", "", ["name", "value"], rows, label_column_count=1))
    (tmp_path / "summary.tex").write_text(table, encoding="utf-8")
    compile_latex(tmp_path, "summary.tex")
