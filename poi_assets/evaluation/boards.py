"""A study's results, sorted into groups that can fairly be compared."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from poi_assets.evaluation.evaluate import Evaluation
from poi_assets.evaluation.measures import MAIN, Measure
from poi_assets.evaluation.statistics import Interval, estimate, intervals, measures_of, pool
from poi_assets.evaluation.study import Result, Study

CONDITIONS = ("filters", "privacy", "split", "evaluation")
"""The sections of an experiment that change what is asked, not who answers."""

FOLDS = "folds"


@dataclass(frozen=True)
class Scores:
    """One variant's results on one part, pooled over folds and seeds."""

    results: list[Result]

    @cached_property
    def evaluations(self) -> list[Evaluation]:
        return [result.evaluation for result in self.results if result.evaluation]

    @cached_property
    def tasks(self) -> list[str]:
        return list(dict.fromkeys(task for evaluation in self.evaluations for task in evaluation.queries))

    @cached_property
    def users(self) -> pl.DataFrame:
        return pool([evaluation.users for evaluation in self.evaluations])

    @cached_property
    def figures(self) -> dict[Measure, Interval]:
        return intervals(self.users, measures_of(self.users)) if self.tasks else {}

    def merit(self, task: str) -> float:
        """The task's main measure, signed so that higher is better."""
        return MAIN[task].sign * estimate(self.users, MAIN[task]) if task in self.tasks else -float("inf")

    def where(self, **wanted: Any) -> "Scores":
        """The results of one split, or of one seed."""
        kept = [r for r in self.results if all(getattr(r, key) == value for key, value in wanted.items())]
        return self if len(kept) == len(self.results) else Scores(kept)


@dataclass(frozen=True, eq=False)
class Entrant:
    """A model with one choice of settings."""

    example: Result
    validation: Scores
    test: Scores

    @property
    def model(self) -> str:
        return self.example.model

    @property
    def variant(self) -> str:
        return self.example.variant

    @property
    def settings(self) -> dict[str, Any]:
        return self.example.settings


@dataclass(frozen=True, eq=False)
class Board:
    """Entrants that saw the same data and met the same queries."""

    name: str
    split: str
    entrants: list[Entrant]

    @cached_property
    def tasks(self) -> list[str]:
        """The tasks on which someone has a test result."""
        return list(dict.fromkeys(task for entrant in self.entrants for task in entrant.test.tasks))

    @cached_property
    def by_model(self) -> dict[str, list[Entrant]]:
        return _grouped(self.entrants, [entrant.model for entrant in self.entrants])

    def chosen(self, model: str, task: str) -> Entrant | None:
        """The model's variant that did best on validation: the first, where validation cannot tell."""
        tested = [entrant for entrant in self.by_model.get(model, []) if task in entrant.test.tasks]
        return max(tested, key=lambda entrant: entrant.validation.merit(task), default=None)

    def standings(self, task: str) -> list[Entrant]:
        """Each model's chosen variant, best first on the test part."""
        chosen = filter(None, (self.chosen(model, task) for model in self.by_model))
        return sorted(chosen, key=lambda entrant: -entrant.test.merit(task))

    def omissions(self) -> dict[tuple[str, str], list[str]]:
        """The models that lack a test result, by the task ("" for all) and the reason."""
        found = defaultdict(list)
        for model, entrants in self.by_model.items():
            scored = {task for entrant in entrants for task in entrant.test.tasks}
            reasons: dict[str, str] = {}
            for result in (result for entrant in entrants for result in entrant.test.results):
                if result.evaluation:
                    reasons |= {t: why for t, why in result.evaluation.skipped.items() if t not in scored}
                else:
                    reasons[""] = ("some of its fits: " if scored else "") + str(result.skipped)
            for key in reasons.items():
                found[key].append(model)
        return found


def boards_of(study: Study) -> list[Board]:
    """The study's boards in the experiment's order, except that the standard split comes first."""
    results = [*study.results, *study.externals]
    folds = defaultdict(set)
    for result in results:
        if result.split.startswith("fold"):
            folds[result.study].add(result.split)
    keys = [
        (tuple(sorted(folds[r.study])) if r.split.startswith("fold") else (r.split,), _conditions(r))
        for r in results
    ]
    groups = _grouped(results, keys)
    conditions = [json.loads(text) for _, text in groups]
    varying = (
        [key for key in conditions[0] if len({str(c.get(key)) for c in conditions}) > 1] if groups else []
    )
    boards: dict[str, Board] = {}
    for ((splits, _), members), condition in zip(groups.items(), conditions, strict=True):
        name = split = FOLDS if len(splits) > 1 else splits[0]
        if name in boards and members[0].study:
            name = f"{split}, {members[0].study}"
        if name in boards:
            name += "".join(f", {key} = {condition.get(key)}" for key in varying)
        boards[name] = Board(name, split, _entrants(members))
    return sorted(boards.values(), key=lambda board: board.split != "standard")


def _conditions(result: Result) -> str:
    kept = {key: value for key, value in result.settings.items() if key.partition(".")[0] in CONDITIONS}
    for own in ("split.name", "split.part"):
        kept.pop(own, None)
    return json.dumps(kept, sort_keys=True, default=str)


def _entrants(results: list[Result]) -> list[Entrant]:
    distinct: dict[tuple[str, ...], Result] = {}
    for result in results:  # studies may overlap
        distinct.setdefault((result.model, result.variant, result.part, result.setting), result)
    groups = _grouped(list(distinct.values()), [key[:2] for key in distinct])
    return [
        Entrant(own[0], *(Scores([r for r in own if r.part == part]) for part in ("train", "trainval")))
        for own in groups.values()
    ]


def _grouped(items: list[Any], keys: list[Any]) -> dict[Any, list[Any]]:
    groups = defaultdict(list)
    for key, item in zip(keys, items, strict=True):
        groups[key].append(item)
    return dict(groups)
