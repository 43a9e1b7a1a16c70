"""The report's order: the answer, the data, the leaderboard, the reasons, the papers, and what is missing."""

from poi_assets.evaluation.boards import Board
from poi_assets.evaluation.leaderboard import contest
from poi_assets.evaluation.statistics import ALPHA, NEGLIGIBLE, RESAMPLES
from poi_assets.evaluation.study import Study
from poi_assets.report import data, fusion, groups, maps_paper, standings, tlpmf_paper
from poi_assets.report.blocks import Block, Finding, Section, Table
from poi_assets.report.claims import claims_table, judge, tally
from poi_assets.report.notes import caveats, heavy_filtering
from poi_assets.report.outline import Outline

METHOD = (
    f"Intervals are 95% bootstrap intervals over users, from {RESAMPLES:,} resamples. A paired gap is "
    f"significant at p < {ALPHA} after Holm's correction for all the comparisons of its task or table, and "
    f"negligible if it is below {NEGLIGIBLE:.0%}. To win, a model must beat both the runner-up and the best "
    "baseline. Folds and seeds are pooled per user. Each model's setting is chosen on validation data, "
    "never on test data."
)


def sections_of(study: Study, boards: list[Board], missing: list[tuple[str, str]]) -> list[Section]:
    outline = Outline(list(missing))
    scored = [board for board in boards if board.tasks]
    answer: list[Block] = [standings.finding(board, task, scored) for board in scored for task in board.tasks]
    answer = answer or ["No model could be scored on this data. The reasons are below."]
    answer[:0] = [Finding("Read this first", *warning) for warning in heavy_filtering(boards)]

    papers, printed_sizes = [], []
    for paper in (tlpmf_paper, maps_paper):
        if board := next((b for b in boards if b.has_data and paper.is_reproduced(b)), None):
            claims = judge(paper.claims(board, boards))
            answer.append(tally(paper.TITLE, claims))
            papers.append(
                Section(
                    paper.TITLE,
                    [claims_table(paper.NAME, paper.REMARK, claims), *paper.parts(outline, board)],
                )
            )
            printed_sizes += paper.DATA

    described: list[Block] = []
    if board := next((board for board in boards if board.has_data), None):
        described += data.summary(study.dataset, board.seen, printed_sizes)
        described += outline.part("Density of check-ins", data.density_map, board.seen)

    ranking: list[Block] = [METHOD, *caveats(boards)] if scored else []
    details: list[Block] = []
    for number, board in enumerate(scored, 1):
        stem = board.split if board.name == board.split else f"{board.split}-{number}"
        ranking += standings.leaderboard(board, scored, stem)
        details += [*standings.variants(board, stem), *standings.repeats(board, stem)]

    sections = [
        Section("The answer", answer),
        Section("The data", described),
        Section("Leaderboard", ranking),
        *papers,
        *(_reasons(outline, board) for board in scored[:1]),
        Section("Settings, folds and seeds", details),
    ]
    if outline.missing:
        caption = "Parts that this data or experiment cannot support."
        sections.append(
            Section("Left out", [Table("left-out", caption, ["Part", "Reason"], outline.missing)])
        )
    return [section for section in sections if section.blocks]


def _reasons(outline: Outline, board: Board) -> Section:
    blocks = outline.part("What fused leans on", fusion.explain, board) if "fused" in board.by_model else []
    result = contest(board, board.tasks[0])
    wins = blocks and result.has_winner and result.standings[0].model == "fused"
    title = "Why it wins, and for whom" if wins else "What works, and for whom"
    blocks += outline.part("Light and heavy users", groups.by_activity, board)
    blocks += outline.part("Results by region", groups.by_region, board)
    if "discover" in board.tasks:
        blocks += outline.part("Rarely visited places", groups.rare_places, board)
    return Section(title, blocks)
