"""A paper's claims beside what was measured here."""

from collections.abc import Callable
from typing import Any, NamedTuple

import polars as pl

from poi_assets.errors import Unsupported
from poi_assets.evaluation.measures import Measure
from poi_assets.evaluation.statistics import compare, estimate
from poi_assets.report.blocks import Finding, Table, number

HELD, FAILED, UNTESTED = "held", "did not hold", "not tested"

Outcome = tuple[str, bool]
"""Our figure, and whether it bears the claim out."""


class Claim(NamedTuple):
    statement: str
    paper: str
    """The paper's own figure."""
    ours: str
    verdict: str


def judge(statement: str, paper: str, test: Callable[..., Outcome], *arguments: Any) -> Claim:
    try:
        ours, held = test(*arguments)
    except Unsupported as reason:
        return Claim(statement, paper, str(reason), UNTESTED)
    return Claim(statement, paper, ours, HELD if held else FAILED)


def beats(ours: pl.DataFrame, theirs: pl.DataFrame, measure: Measure) -> Outcome:
    """Whether one model is significantly better than another."""
    gap = compare(ours, theirs, [measure])
    figures = " vs ".join(number(estimate(users, measure)) for users in (ours, theirs))
    return f"{figures}: {gap.verdict}", gap.wins


def claims_table(name: str, remark: str, claims: list[Claim]) -> Table:
    caption = f"The paper's claims. One model beats another only if the paired gap is significant. {remark}"
    return Table(f"{name}-claims", caption, ["Claim", "The paper", "This data", "Verdict"], claims)


def tally(paper: str, claims: list[Claim]) -> Finding:
    held, failed, untested = (sum(c.verdict == v for c in claims) for v in (HELD, FAILED, UNTESTED))
    statement = f"{held} of the {held + failed} claims tested on this data held, and {failed} did not."
    evidence = f"{untested} more could not be tested. " if untested else ""
    return Finding(paper, statement, f"{evidence}Each stands below, beside the paper's figure and ours.")
