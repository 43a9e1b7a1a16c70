"""A study's results, sorted into groups that can fairly be compared."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from poi_assets.data.dataset import Split
from poi_assets.errors import Unsupported
from poi_assets.evaluation.evaluate import Evaluation
from poi_assets.evaluation.measures import MAIN, Measure, shown
from poi_assets.evaluation.statistics import Interval, estimate, intervals, measures_of, pool
from poi_assets.evaluation.study import External, Result, Study

CONDITIONS = ("events", "filters", "privacy", "split", "evaluation")
"""The sections of an experiment that change what is asked, not who answers."""

FOLDS = "folds"
EXTERNAL = "external"
"""The variant of every model that was built elsewhere."""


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

    def where(self, **wanted: Any) -> Scores:
        """The results of one split, or of one seed."""
        kept = [r for r in self.results if all(getattr(r, key) == value for key, value in wanted.items())]
        return self if len(kept) == len(self.results) else Scores(kept)


@dataclass(frozen=True, eq=False)
class BoardEntry:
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
    """Models that saw the same data and met the same queries."""

    name: str
    split: str
    entries: list[BoardEntry]

    @cached_property
    def tasks(self) -> list[str]:
        """The tasks on which someone has a test result."""
        return list(dict.fromkeys(task for entry in self.entries for task in entry.test.tasks))

    def shown(self, task: str) -> list[Measure]:
        """The measures beside the main one that someone has a test result for."""
        wanted = shown(task, self.entries[0].settings.get("evaluation.k", ()))
        return [m for m in wanted if any(m in entry.test.figures for entry in self.standings(task))]

    def asks(self, *tasks: str) -> bool:
        """Whether the experiment asks for any of the tasks, supported or not."""
        return any(task in self.entries[0].settings["evaluation.tasks"] for task in tasks)

    @property
    def has_data(self) -> bool:
        return any(entry.test.evaluations for entry in self.entries)

    @cached_property
    def seen(self) -> Split:
        """The data as the first tested fit saw it."""
        return next(r for entry in self.entries for r in entry.test.results if r.evaluation).load_split()

    @cached_property
    def by_model(self) -> dict[str, list[BoardEntry]]:
        return _grouped(self.entries, [entry.model for entry in self.entries])

    def chosen(self, model: str, task: str) -> BoardEntry | None:
        """The model's variant that did best on validation: the first, where validation cannot tell."""
        tested = [entry for entry in self.by_model.get(model, []) if task in entry.test.tasks]
        if len(tested) < 2:
            return next(iter(tested), None)
        return max(tested, key=lambda entry: entry.validation.merit(task))

    def find(self, model: str, task: str, settings: dict[str, Any]) -> BoardEntry:
        """As `chosen`, among the variants with these settings. Unsupported gives the reason for none."""
        entries = [
            entry
            for entry in self.by_model.get(model, [])
            if all(entry.settings.get(key) == value for key, value in settings.items())
        ]
        narrowed = Board(self.name, self.split, entries)
        if found := narrowed.chosen(model, task):
            return found
        reasons = [reason for lacking, reason in narrowed.omissions() if lacking in ("", task)]
        raise Unsupported(
            f"{model}: {reasons[0]}" if reasons else f"the experiment has no such {model} model"
        )

    def standings(self, task: str) -> list[BoardEntry]:
        """Each model's chosen variant, best first on the test part."""
        chosen = filter(None, (self.chosen(model, task) for model in self.by_model))
        return sorted(chosen, key=lambda entry: -entry.test.merit(task))

    def omissions(self) -> dict[tuple[str, str], list[str]]:
        """The models that lack a test result, by the task ("" for all) and the reason."""
        found = defaultdict(list)
        for model, entries in self.by_model.items():
            scored = {task for entry in entries for task in entry.test.tasks}
            reasons: dict[str, str] = {}
            for result in (result for entry in entries for result in entry.test.results):
                if result.evaluation:
                    reasons |= {t: why for t, why in result.evaluation.skipped.items() if t not in scored}
                else:
                    reasons[""] = ("some of its fits: " if scored else "") + str(result.skipped)
            for key in reasons.items():
                found[key].append(model)
        return found


def boards_of(study: Study) -> list[Board]:
    """The study's boards in the experiment's order, except that the standard split comes first."""
    folds = defaultdict(set)
    for result in study.results:
        if result.split.startswith("fold"):
            folds[result.study].add(result.split)

    def splits(result: Result) -> frozenset[str]:
        return frozenset(folds[result.study] if result.split.startswith("fold") else [result.split])

    groups = _grouped(study.results, [(splits(result), _conditions(result)) for result in study.results])
    boards: list[Board] = []
    for (together, conditions), members in groups.items():
        name = split = FOLDS if len(together) > 1 else members[0].split
        if first := next((board for board in boards if board.split == split), None):
            usual = _conditions(first.entries[0].example)
            changes = [f"{key} = {value}" for key, value in conditions if (key, value) not in usual]
            name = f"{split}, {members[0].study}"
            if not members[0].study or any(board.name == name for board in boards):
                name = ", ".join([split, *(changes or sorted(together))])
        boards.append(Board(name, split, _entries(members + _external_results(members, study.externals))))
    return sorted(boards, key=lambda board: board.split != "standard")


def _external_results(members: list[Result], externals: list[External]) -> list[Result]:
    """The external models that have been scored on the evaluation set of every split of a board."""
    scored = {r.split: r for r in reversed(members) if r.part == "trainval" and r.evaluation}
    digests = {split: host.eval_set().digest for split, host in scored.items()} if externals else {}
    found = []
    for model, own in _grouped(externals, [external.model for external in externals]).items():
        answered = {external.digest: external.evaluation for external in own}
        if all(digest in answered for digest in digests.values()):
            found += [
                replace(
                    scored[split], model=model, baseline=False, variant=EXTERNAL, evaluation=answered[digest]
                )
                for split, digest in digests.items()
            ]
    return found


def _conditions(result: Result) -> tuple[tuple[str, str], ...]:
    settings = sorted(result.settings.items())
    return tuple((key, str(value)) for key, value in settings if key.partition(".")[0] in CONDITIONS)


def _entries(results: list[Result]) -> list[BoardEntry]:
    distinct: dict[tuple[str, ...], Result] = {}
    for result in results:  # studies may overlap
        distinct.setdefault((result.model, result.variant, result.part, result.setting), result)
    groups = _grouped(list(distinct.values()), [key[:2] for key in distinct])
    return [
        BoardEntry(own[0], *(Scores([r for r in own if r.part == part]) for part in ("train", "trainval")))
        for own in groups.values()
    ]


def _grouped(items: list[Any], keys: list[Any]) -> dict[Any, list[Any]]:
    groups = defaultdict(list)
    for key, item in zip(keys, items, strict=True):
        groups[key].append(item)
    return dict(groups)
