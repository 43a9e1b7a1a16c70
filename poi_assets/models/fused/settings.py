"""The fused recommender's tables in an experiment file."""

from typing import ClassVar

from pydantic import Field

from poi_assets.settings import Settings


class SignalSettings(Settings):
    """What is computed from the visits before any ranker is trained. Big catalogues get less of each."""

    section = "signals"
    search: ClassVar = {"rank": [64, 128, 256, 512], "neighbours": [32, 64, 128, 256]}

    rank: int = Field(256, ge=4, le=1024)
    """Singular vectors that the low-pass graph filter keeps."""
    neighbours: int = Field(128, ge=4, le=512)
    """Similar places kept for each place."""
    seed: int = Field(0, ge=0, lt=2**32)


class FusedSettings(Settings):
    """The candidates, and the ensemble that ranks them."""

    section = "fused"
    search: ClassVar = {
        "candidates": (100, 600),
        "trees": (30, 300),
        "next_trees": (50, 400),
        "leaves": (4, 32),
        "learning_rate": (0.03, 0.3),
        "penalty": (5.0, 200.0),
        "tree_weight": (0.1, 0.9),
    }

    candidates: int = Field(250, ge=20, le=2000)
    """Places shortlisted for each query; half as many where revisits are allowed."""
    queries: int = Field(10_000, ge=100, le=100_000)
    """The most validation queries that discovery is learned from."""
    replayed: int = Field(30_000, ge=100, le=500_000)
    """The most past check-ins that the next place is learned from."""
    trees: int = Field(80, ge=1, le=2000)
    leaves: int = Field(16, ge=2, le=32)
    next_trees: int = Field(150, ge=1, le=2000)
    """Trees for the next place, of up to 32 leaves. The other trees and the networks are for discovery."""
    learning_rate: float = Field(0.1, ge=1e-4, le=1)
    networks: int = Field(3, ge=1, le=16)
    hidden: int = Field(32, ge=1, le=256)
    """Hidden units in each network."""
    penalty: float = Field(28, ge=1e-3, le=1e4)
    """The L2 penalty on the networks' weights, given 10,000 labels. It doubles with a quarter as many."""
    tree_weight: float = Field(0.3, ge=0, le=1)
    """The trees' share of the score; the networks have the rest."""
    seed: int = Field(0, ge=0, lt=2**32)

    def shortlist(self, revisits: bool) -> int:
        return self.candidates // (1 + revisits)
