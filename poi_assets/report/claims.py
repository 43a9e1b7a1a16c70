"""A paper's claims beside what was measured here."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import polars as pl

from poi_assets.errors import Unsupported
from poi_assets.evaluation.measures import Measure
from poi_assets.evaluation.statistics import NEGLIGIBLE, Gap, compare, estimate, holm
from poi_assets.report.blocks import Finding, Table, number

HELD, FAILED, UNTESTED = "held", "did not hold", "not tested"


class Outcome(NamedTuple):
    """What a claim's test found."""

    figures: str
    holds: bool = True
    gap: Gap | None = None
    """A comparison that must be won as well."""


class Claim(NamedTuple):
    statement: str
    paper: str
    """The paper's own figure."""
    ours: str
    verdict: str


class Tested(NamedTuple):
    """A claim whose verdict waits for the correction. The outcome may be why it could not be tested."""

    statement: str
    paper: str
    outcome: Outcome | str


def tested(statement: str, paper: str, test: Callable[..., Outcome], *arguments: Any) -> Tested:
    try:
        return Tested(statement, paper, test(*arguments))
    except Unsupported as reason:
        return Tested(statement, paper, str(reason))


def judge(claims: list[Tested]) -> list[Claim]:
    """The verdicts on one paper's claims, whose comparisons are corrected as one family."""
    outcomes = {i: c.outcome for i, c in enumerate(claims) if isinstance(c.outcome, Outcome)}
    gaps = holm({i: outcome.gap for i, outcome in outcomes.items() if outcome.gap})
    judged = []
    for i, (statement, paper, outcome) in enumerate(claims):
        if isinstance(outcome, str):
            judged.append(Claim(statement, paper, outcome, UNTESTED))
            continue
        gap = gaps.get(i)
        ours = f"{outcome.figures}: {gap.verdict}" if gap else outcome.figures
        held = outcome.holds and (gap is None or gap.wins)
        judged.append(Claim(statement, paper, ours, HELD if held else FAILED))
    return judged


def beats(ours: pl.DataFrame, theirs: pl.DataFrame, measure: Measure) -> Outcome:
    """That one model is better than another."""
    figures = " vs ".join(number(estimate(users, measure)) for users in (ours, theirs))
    return Outcome(figures, gap=compare(ours, theirs, [measure]))


def beats_all(duels: Mapping[str, Outcome]) -> Outcome:
    """That every one of some named comparisons is won, which is as certain as the weakest of them."""
    gaps = {name: duel.gap for name, duel in duels.items() if duel.gap}

    def strength(name: str) -> tuple[bool, float]:
        gap = gaps[name]
        return gap.wins, -gap.p if gap.wins else gap.difference.value

    name, ahead = min(gaps, key=strength), sum(gap.difference.value > 0 for gap in gaps.values())
    return Outcome(f"ahead in {ahead} of {len(gaps)}; weakest {name}, {duels[name].figures}", gap=gaps[name])


def claims_table(name: str, remark: str, claims: list[Claim]) -> Table:
    caption = (
        "The paper's claims. One model beats another only if the paired gap is significant, after Holm's "
        f"correction over this table, and at least {NEGLIGIBLE:.0%}. {remark}"
    )
    return Table(f"{name}-claims", caption, ["Claim", "The paper", "This data", "Verdict"], claims)


def tally(paper: str, claims: list[Claim]) -> Finding:
    held, failed, untested = (sum(c.verdict == v for c in claims) for v in (HELD, FAILED, UNTESTED))
    statement = f"{held} of the {held + failed} claims tested on this data held, and {failed} did not."
    evidence = f"{untested} more could not be tested. " if untested else ""
    return Finding(paper, statement, f"{evidence}Each stands below, beside the paper's figure and ours.")
