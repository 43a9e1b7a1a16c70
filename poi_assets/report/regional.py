"""Topics and regions, as the TL-PMF paper describes its data."""

import numpy as np
from matplotlib.axes import Axes

from poi_assets.data.dataset import Dataset
from poi_assets.errors import Unsupported
from poi_assets.evaluation.boards import Board
from poi_assets.kernels import Doubles, Rows
from poi_assets.models.tlpmf.model import TlPmf
from poi_assets.models.topics.model import Topics, regional_topics
from poi_assets.report.blocks import Block, Row, Table
from poi_assets.report.charts import chart, label
from poi_assets.report.claims import Outcome

REGIONS = 8
TOPICS = 10
MIN_REGION_POIS = 20
"""A region with fewer has too little text for its topics to be more than the prior."""
UNCORRELATED = 0.3
"""The highest r in the paper's table 7, which it calls almost 0."""


def _topics(board: Board) -> tuple[Dataset, Topics]:
    """The tested fit with the fewest topics."""
    fits = [e for e in board.by_model["tlpmf"] if e.test.evaluations]
    if fits:
        model = min(fits, key=lambda e: e.settings["topics.k"]).test.results[0].load_model()
        if isinstance(model, TlPmf) and model.topics:
            return model.data, model.topics
    raise Unsupported("no visited place has a category or tags to learn topics from")


def top_terms(board: Board) -> list[Block]:
    data, topics = _topics(board)
    terms = topics.top_terms(data.well_known)
    share = topics.theta.mean(axis=0, dtype=float)
    largest = np.argsort(-share, kind="stable")[:TOPICS]
    rows: list[Row] = [[int(topic), f"{share[topic]:.1%}", terms[topic]] for topic in largest]
    caption = f"The {len(rows)} largest of {len(share)} topics, by their share of users' interests."
    return [Table("tlpmf-table-4", caption, ["Topic", "Share", "Top terms"], rows)]


def _correlations(board: Board) -> tuple[list[str], Doubles]:
    data, topics = _topics(board)
    texts = np.bincount(data.region, topics.has_text(np.arange(data.n_pois, dtype=np.int32)))
    regions = np.argsort(-texts, kind="stable")[: min(REGIONS, (texts >= MIN_REGION_POIS).sum())]
    if len(regions) < 2:
        raise Unsupported(f"there are not two regions with {MIN_REGION_POIS} described places each")
    return [data.region_names[r] for r in regions], regional_topics(data, topics, regions.astype(np.int32))[1]


def differ(board: Board) -> Outcome:
    names, r = _correlations(board)
    pairs = r[np.triu_indices(len(names), 1)]
    beyond = int((np.abs(pairs) > UNCORRELATED).sum())
    span = f"r from {pairs.min():.2f} to {pairs.max():.2f}"
    return Outcome(f"{span}; {beyond} of {len(pairs)} pairs are outside ±{UNCORRELATED}", not beyond)


def correlation(board: Board) -> list[Block]:
    names, r = _correlations(board)

    def draw(axes: Axes) -> None:
        image = axes.pcolormesh(r, cmap="RdBu_r", vmin=-1, vmax=1)
        centres, labels = np.arange(len(names)) + 0.5, [label(name) for name in names]
        axes.set_xticks(centres, labels, rotation=30, ha="right")
        axes.set_yticks(centres, labels)
        axes.set(xlabel="Region", ylabel="Region")
        axes.invert_yaxis()
        for (i, j), value in np.ndenumerate(r):
            colour = "white" if abs(value) > 0.6 else "black"
            axes.text(j + 0.5, i + 0.5, f"{value:.2f}", ha="center", va="center", color=colour)
        axes.figure.colorbar(image, label="Pearson's r")

    rows: list[Row] = [
        [name, *(float(r[i, j]) if j > i else None for j in range(1, len(names)))]
        for i, name in enumerate(names[:-1])
    ]
    caption = "Pearson's r between the topic distributions of the largest regions."
    table = Table(
        "tlpmf-table-7", f"{caption} The paper's run from −0.11 to 0.30.", ["Region", *names[1:]], rows
    )
    return [table, chart(caption, draw, height=2.2 + 0.3 * len(names))]


def traveller(data: Dataset) -> list[Block]:
    public = data.visits.keep(~data.private[data.visits.indices])
    spread = Rows.from_pairs(public.owners, data.region[public.indices], data.n_users, public.values)
    if spread.sizes.max(initial=0) < 2:
        raise Unsupported("no user has check-ins in two regions")
    user = np.lexsort((public.sizes, spread.sizes))[-1]
    counts = np.sort(spread.values[spread.indptr[user] : spread.indptr[user + 1]])[::-1][:15]

    def draw(axes: Axes) -> None:
        axes.bar_label(axes.bar([str(rank + 1) for rank in range(len(counts))], counts), fmt="{:,.0f}")
        axes.set(xlabel="The user's regions, most visited first", ylabel="Check-ins")

    return [
        f"{(spread.sizes > 1).mean():.0%} of the users have check-ins in more than one region.",
        chart(
            "The user seen in the most regions. The regions go unnamed, so as not to identify anyone.", draw
        ),
    ]
