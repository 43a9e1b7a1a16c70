"""Tables as LaTeX that any engine compiles with booktabs alone, and that fits the page.

Nothing is scaled. Text wraps, columns that do not fit go to a further panel, and rows to a further float.
Lengths are in points, estimated on the wide side for 8-point Computer Modern.
"""

import itertools
import math
import re
import unicodedata
from typing import NamedTuple

from poi_assets.evaluation.statistics import Interval
from poi_assets.report.blocks import Cell, Table, number

PAGE_WIDTH, COLUMN_WIDTH, PAGE_HEIGHT = 340, 235, 500
"""Within the article class's text block, and within one column of two."""
LINE, PADDING = 10, 3
SMALL, BOUNDS_SCALE = r"\fontsize{6}{7}\selectfont", 0.85
LONGEST_WORD = 14
"""A longer one may break anywhere."""
SHORTEST_WRAP = 70

TIE = "\N{NO-BREAK SPACE}"
SYMBOLS = (
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
    | {"γ": r"$\gamma$", "τ": r"$\tau$", "ξ": r"$\xi$", "λ": r"$\lambda$", "ε": r"$\epsilon$", "₁": "$_1$"}
    | {"×": r"$\times$", "−": "$-$", "±": r"$\pm$", "–": "--", "—": "---", "…": r"\dots{}"}
    | {"‘": "`", "’": "'", "“": "``", "”": "''", '"': "''", "ı": r"\i{}", TIE: "~"}
    | {"ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "æ": r"\ae{}", "Æ": r"\AE{}", "ł": r"\l{}", "Ł": r"\L{}"}
)
ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
UNBROKEN = re.compile(r"\b\w = |\([\d,]+ users\)")
MINUS = re.compile(r"(?<![\w)-])-(?=\d)")


class Column(NamedTuple):
    cells: list[Cell]
    """The header first."""
    numeric: bool
    least: float
    """The narrowest that it can wrap to."""
    most: float
    """Its width unwrapped."""


def _character(character: str) -> str:
    if character in SYMBOLS:
        return SYMBOLS[character]
    if not character.isprintable():
        return " "
    letter, *marks = list(unicodedata.normalize("NFD", character))
    plain = letter if letter.isascii() and letter.isalpha() else "?"
    if plain == letter and len(marks) == 1 and marks[0] in ACCENTS:
        return rf"\{ACCENTS[marks[0]]}{{{letter}}}"
    # Only XeTeX and LuaTeX have \Uchar. pdfTeX would stop at the character.
    return character if character.isascii() else rf"\ifdefined\Uchar {character}\else {plain}\fi{{}}"


def _words(text: str) -> list[str]:
    text = MINUS.sub("−", " ".join(unicodedata.normalize("NFC", text).split()))
    return UNBROKEN.sub(lambda phrase: phrase[0].replace(" ", TIE), text).split(" ")


def escaped(text: str) -> str:
    return " ".join(
        (r"\hspace{0pt}" if len(word) > LONGEST_WORD else "").join(map(_character, word))
        for word in _words(text)
    )


def _length(text: str) -> float:
    def of(character: str) -> float:
        if character in TIE + " .,:;()'fijlrst":
            return 3.4
        if character.isascii() and character not in "MW":
            return (
                7.1
                if character.isupper() or character in "mw%@&#+=<>"
                else 4.8
                if character.isalpha()
                else 4.3
            )
        return 8.8

    return sum(map(of, text))


def _text(cell: Cell) -> str:
    value = cell.value if isinstance(cell, Interval) else cell
    return "–" if value is None else " ".join(_words(value if isinstance(value, str) else number(value)))


def _bounds(cell: Interval) -> str:
    return f"({_text(cell.low)}, {_text(cell.high)})"


def _column(cells: list[Cell], numeric: bool) -> Column:
    texts = [_text(cell) for cell in cells]
    words = [_length(word[:LONGEST_WORD]) for text in texts for word in _words(text)]
    bounds = [BOUNDS_SCALE * _length(_bounds(cell)) for cell in cells if isinstance(cell, Interval)]
    most = max([*map(_length, texts[1:]), *words, *bounds, 1])  # a header always wraps
    return Column(cells, numeric, max([*words, *bounds, min(most, SHORTEST_WRAP)]), most)


def _span(widths: list[float]) -> float:
    return sum(widths) + 2 * PADDING * len(widths)


def _panels(columns: list[Column]) -> list[list[Column]]:
    """The fewest even groups of columns that fit side by side. Each begins with the first column."""
    first, *rest = columns
    for count in range(1, len(rest)):
        size = math.ceil(len(rest) / count)
        panels = [[first, *rest[start : start + size]] for start in range(0, len(rest), size)]
        if all(_span([column.least for column in panel]) <= PAGE_WIDTH for panel in panels):
            return panels
    return [[first, column] for column in rest] or [columns]


def _widths(panel: list[Column]) -> list[float]:
    """Each column's least, and the room that is left in proportion to what it could use."""
    room = PAGE_WIDTH - _span([column.least for column in panel])
    share = min(1, room / max(sum(column.most - column.least for column in panel), 1))
    return [column.least + share * (column.most - column.least) for column in panel]


def _lines(cell: Cell, width: float) -> int:
    if isinstance(cell, Interval):
        return 2
    lines, used = 0, math.inf
    for length in (_length(word) for word in _words(_text(cell))):
        if (used := used + _length(" ") + length) > width:
            lines, used = lines + math.ceil(length / width), length % width or width
    return max(lines, 1)


def _cell(cell: Cell, column: Column, width: float, is_header: bool) -> str:
    text = escaped(_text(cell))
    if isinstance(cell, Interval):
        return (
            rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{text} \\ {SMALL} {escaped(_bounds(cell))}\end{{tabular}}"
        )
    if _length(_text(cell)) <= width + 0.01:
        return text
    ragged = r"\raggedleft" if column.numeric else r"\raggedright"
    return rf"\parbox[{'b' if is_header else 't'}]{{{width:.0f}pt}}{{{ragged}\strut {text}\strut}}"


def _tabular(panel: list[Column], rows: list[int]) -> str:
    sized = list(zip(panel, _widths(panel), strict=True))
    header, *body = (
        " & ".join(_cell(column.cells[row], column, width, not row) for column, width in sized) + r" \\"
        for row in (0, *rows)
    )
    begin = rf"\begin{{tabular}}{{{''.join('r' if column.numeric else 'l' for column in panel)}}}"
    return "\n".join([begin, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"])


def _floats(panels: list[list[Column]], room: float) -> list[dict[int, list[int]]]:
    """For each float, the rows that it holds of each panel."""
    floats: list[dict[int, list[int]]] = [{}]
    used = 0.0
    for index, panel in enumerate(panels):
        sized = list(zip(panel, _widths(panel), strict=True))
        header, *heights = (
            LINE * max(_lines(column.cells[row], width) for column, width in sized)
            for row in range(len(panel[0].cells))
        )
        for row, height in enumerate(heights, 1):
            opening = header + 2 * LINE  # with the rules and the space between panels
            if (used := used + height + opening * (index not in floats[-1])) > room and floats[-1]:
                floats.append({})
                used = opening + height
            floats[-1].setdefault(index, []).append(row)
    return floats


def as_latex(table: Table) -> str:
    """One or more floats. A table wider than one column of two spans both."""
    cells = zip(table.header, *table.rows, strict=True)
    panels = _panels([_column(list(column), table.is_numeric(i)) for i, column in enumerate(cells)])
    name = "table*" if any(_span(_widths(panel)) > COLUMN_WIDTH for panel in panels) else "table"
    room = PAGE_HEIGHT - 1.5 * LINE * _lines(table.caption, COLUMN_WIDTH)
    captions = itertools.chain(
        [rf"\caption{{{escaped(table.caption)}}}"],
        itertools.repeat(r"\addtocounter{table}{-1}\caption[]{Continued.}"),
    )
    style = rf"\smallskip\centering\fontsize{{8}}{{{LINE}}}\selectfont\setlength{{\tabcolsep}}{{{PADDING}pt}}"
    lines = []
    for caption, held in zip(captions, _floats(panels, room), strict=False):
        body = "\n\\par\\medskip\n".join(_tabular(panels[index], rows) for index, rows in held.items())
        lines += [rf"\begin{{{name}}}", caption, style, body, rf"\end{{{name}}}"]
    return "\n".join([*lines, ""])
