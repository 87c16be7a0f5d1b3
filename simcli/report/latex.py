"""LaTeX export: a booktabs table that compiles standalone, or through `\\input` in a paper."""

import re
import unicodedata

from simcli.report.tables import ReportTable

MAX_ROWS_PER_PAGE = 30
# Before \documentclass has run, LaTeX's list of class options is \relax.
PREAMBLE = r"""% Compile this file, or \input it into a document that loads booktabs and longtable.
\expandafter\ifx\csname @classoptionslist\endcsname\relax
  \documentclass{article}\usepackage{booktabs,longtable}\usepackage[landscape,margin=1cm]{geometry}
  \def\simcliend{\end{document}}\begin{document}\pagestyle{empty}\small\noindent
\else\def\simcliend{}\fi"""
SYMBOL_ESCAPES = {
    **{character: "\\" + character for character in "#$%&_{}"},
    **{character: f"${character}$" for character in "<>|*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "[": "{[}",
    "†": r"$^\dagger$",
    "±": r"$\pm$",
    "∞": r"$\infty$",
    "−": "$-$",
    "√": r"$\surd$",
    "–": "--",
}
# The accented letters that pdfLaTeX can typeset without a package.
ACCENTED_LETTER = re.compile("[À-ÏÑ-Ýß-ïñ-ýÿĆćČčĎďĚěĞğŁłŃńŇňŐőŒœŘřŚśŞşŠšŤťŮůŰűŹźŻżŽž]")
# The Greek letters that have a LaTeX command.
GREEK_LETTER = re.compile("[α-ξπρσ-ωΓΔΘΛΞΠΣΦΨΩ]")


def _escape_text(text: str) -> str:
    """Escape `text` for LaTeX. A character that pdfLaTeX cannot typeset becomes its code point."""
    return "".join(map(_escape_character, unicodedata.normalize("NFC", " ".join(text.split()))))


def _escape_character(character: str) -> str:
    if character in SYMBOL_ESCAPES:
        return SYMBOL_ESCAPES[character]
    if " " <= character <= "~" or ACCENTED_LETTER.match(character):
        return character
    if GREEK_LETTER.match(character):
        name = unicodedata.name(character).split()[-1].replace("LAMDA", "LAMBDA")
        return f"$\\{name.title() if character.isupper() else name.lower()}$"
    return f"U+{ord(character):04X}"


def _format_row(cells: list[str]) -> str:
    return " & ".join(map(_escape_text, cells)) + r" \\"


def render_latex(table: ReportTable) -> str:
    is_multipage = len(table.rows) > MAX_ROWS_PER_PAGE
    environment = "longtable" if is_multipage else "tabular"
    alignment = "l" * table.label_column_count + "r" * (
        len(table.headers) - table.label_column_count
    )
    lines = [
        *(f"% {line}" for line in table.note.splitlines()),
        PREAMBLE,
        rf"\begin{{{environment}}}{{{alignment}}}",
        r"\toprule",
        _format_row(table.headers),
        r"\midrule\endhead" if is_multipage else r"\midrule",
        *map(_format_row, table.rows),
        r"\bottomrule",
        rf"\end{{{environment}}}",
        r"\simcliend",
    ]
    return "\n".join(lines) + "\n"
