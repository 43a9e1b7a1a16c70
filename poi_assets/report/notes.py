"""What a reader of the leaderboard must know: what was skipped, sampled or left out."""

from poi_assets.evaluation.boards import EXTERNAL, Board
from poi_assets.evaluation.study import Study
from poi_assets.report.blocks import listing

LABELS = (
    "fused has had validation labels: it learned from the validation visits of four fifths of the users. "
    "Settings are chosen on the other fifth."
)


def omissions(boards: list[Board]) -> list[tuple[str, str]]:
    """Each task or model without a result, and the reason."""
    found = []
    for board in boards:
        where = f" ({board.name})" if len(boards) > 1 else ""
        scored = [
            model for model, entries in board.by_model.items() if any(e.test.evaluations for e in entries)
        ]
        for (task, reason), models in board.omissions().items():
            subject = listing(models)
            if task:
                subject = f"the task {task}" + ("" if models == scored else f" for {subject}")
            found.append((subject + where, reason.rstrip(".")))
    return found


def unplaced_externals(study: Study, boards: list[Board]) -> list[tuple[str, str]]:
    """External models that were scored for this experiment, and are on none of its boards."""
    placed = {entry.model for board in boards for entry in board.entries if entry.variant == EXTERNAL}
    reason = (
        "its lists were made for other data, or not for every fold; run `poi splits` and `poi evaluate` again"
    )
    models = {external.model for external in study.externals if external.experiment == study.experiment}
    return [(model, reason) for model in sorted(models - placed)]


def heavy_filtering(boards: list[Board]) -> list[tuple[str, str]]:
    """Where filters removed most of the check-ins: how many, and what follows from that."""
    found = []
    for split in (board.seen for board in boards if board.has_data):
        if (removed := sum(split.removed.values())) > split.total:
            share = removed / (removed + split.total)
            steps = listing([f"{name} removed {rows:,}" for name, rows in split.removed.items() if rows])
            effect = (
                "Fewer places and busier users make ranking easier, which inflates the figures: "
                f"compare them only with others under the same filters. Of the check-ins, {steps}."
            )
            found.append((f"Filters removed {share:.0%} of the check-ins, and left {split.total:,}.", effect))
    return list(dict.fromkeys(found))


def caveats(boards: list[Board]) -> list[str]:
    found = []
    for board in boards:
        for evaluation in (e for entry in board.entries for e in entry.test.evaluations[:1]):
            found += [
                f"{task} ({board.name}) is scored on one seeded sample of {count:,} of its "
                f"{evaluation.available[task]:,} queries, the same for every model."
                for task, count in evaluation.queries.items()
                if count < evaluation.available[task]
            ]
        if any(entry.test.tasks for entry in board.by_model.get("fused", [])):
            found.append(LABELS)
    return list(dict.fromkeys(found))
