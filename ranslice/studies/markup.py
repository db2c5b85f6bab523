"""Tables as Markdown and as LaTeX. Names from a user's files stay text."""

import re
import textwrap

from ranslice.studies.tables import Cell, Table

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
}
_HEADING_WIDTH, _CELL_WIDTH = 14, 32
"""Characters after which a line of a LaTeX table breaks."""


def markdown(tables: list[Table], remarks: list[str]) -> str:
    def text(cell: str) -> str:
        return re.sub(r"[\\`*_\[\]|&~$]|<(?! )", r"\\\g<0>", " ".join(cell.split()))

    parts = [text(remark) for remark in remarks]
    for title, header, rows in tables:
        lines = [f"| {' | '.join(map(text, row))} |" for row in (header, *rows)]
        lines.insert(1, "|---" * len(header) + "|")
        parts += [f"### {text(title)}", "\n".join(lines)]
    return "\n\n".join(parts) + "\n"


def latex(tables: list[Table], remarks: list[str]) -> str:
    """`table` environments that need booktabs and graphicx. One that is too wide shrinks to fit."""
    lines = []
    for title, header, rows in tables:
        headings = " & ".join(_latex_cell(name, _HEADING_WIDTH, "b") for name in header)
        body = (" & ".join(_latex_cell(cell, _CELL_WIDTH, "t") for cell in row) for row in rows)
        lines += [
            r"\begin{table}",
            r"\centering\small",
            rf"\caption{{{_latex_text(' '.join([f'{title}.', *remarks]))}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{'l' * len(header)}}}",
            *(r"\toprule", rf"{headings} \\", r"\midrule"),
            *(rf"{row} \\" for row in body),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
            "",
        ]
    return "\n".join(lines)


def _latex_cell(cell: str, width: int, aligned: str) -> str:
    """A cell on as many lines as it needs, with any detail in small print below."""
    main, detail = (cell.main, cell.detail) if isinstance(cell, Cell) else (cell, "")
    lines = [_latex_text(line) for line in textwrap.wrap(main, width, break_long_words=False)]
    lines += [rf"\scriptsize {_latex_text(detail)}"] * bool(detail)
    joined = r" \\ ".join(lines)
    if len(lines) < 2:
        return joined
    return rf"\begin{{tabular}}[{aligned}]{{@{{}}l@{{}}}}{joined}\end{{tabular}}"


def _latex_text(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(_LATEX))
