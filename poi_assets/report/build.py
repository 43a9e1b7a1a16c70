"""From a study to its report."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from poi_assets.evaluation.boards import boards_of
from poi_assets.evaluation.leaderboard import choices, leaderboard, metric_rows, user_rows
from poi_assets.evaluation.study import Study
from poi_assets.report.notes import caveats, heavy_filtering, omissions, unplaced_externals
from poi_assets.store.artifacts import Document


@dataclass(frozen=True)
class Report:
    """One experiment's results on one dataset."""

    metrics: pl.DataFrame
    validation_metrics: pl.DataFrame
    user_metrics: pl.LazyFrame
    leaderboard: pl.DataFrame
    choices: list[dict[str, Any]]
    """The models in their order of merit on validation, for publishing."""
    notes: list[str]
    """What a reader of the leaderboard must know: what was skipped or sampled, and why."""
    page: Document
    tables: list[Document]
    """The page's tables as CSV and LaTeX."""


def build_report(study: Study) -> Report:
    # Planning a run imports this module, and has no use for matplotlib or Jinja.
    from poi_assets.report import render
    from poi_assets.report.sections import sections_of

    boards = boards_of(study)
    missing = omissions(boards) + unplaced_externals(study, boards)
    sections = sections_of(study, boards, missing)
    return Report(
        metrics=metric_rows(study.experiment, boards, "test"),
        validation_metrics=metric_rows(study.experiment, boards, "validation"),
        user_metrics=user_rows(study.experiment, boards),
        leaderboard=leaderboard(boards),
        choices=choices(boards[0]) if boards else [],
        notes=[
            *map(" ".join, heavy_filtering(boards)),
            *caveats(boards),
            *(f"No result for {subject}: {reason}." for subject, reason in missing),
        ],
        page=render.page(study.dataset, study.experiment, sections),
        tables=render.table_files(sections),
    )
