"""Making Dagster's status of each partition agree with the planner's.

Dagster reads a partition as stale if its asset has a new code version, or a parent a new data version.
The planner is finer: code that only another stage of the asset uses leaves a partition fresh, for one.
Such a partition is reported again, as is one whose links or served version have changed.
"""

from collections import defaultdict
from functools import cached_property
from typing import Any

import dagster as dg

from poi_assets.assets import checks, internals
from poi_assets.assets.internals import DATA_VERSION_TAG
from poi_assets.assets.metadata import is_outdated, metadata
from poi_assets.assets.partitions import (
    EXPERIMENT_FILE,
    WAREHOUSE,
    Lineage,
    Partition,
    code_version,
    partition_of,
)
from poi_assets.pipeline.experiments import external_scores
from poi_assets.pipeline.mlflow import tracking
from poi_assets.pipeline.planning.graph import Node, digest
from poi_assets.pipeline.planning.plan import Plan
from poi_assets.store import artifacts, current, fits
from poi_assets.store.current import Pointer


def _tags(record: dg.EventLogRecord | None) -> dict[str, str]:
    shown = record and record.asset_materialization
    return dict(shown.tags or {}) if shown else {}


def _version(record: dg.EventLogRecord | None) -> str | None:
    return _tags(record).get(DATA_VERSION_TAG)


class Status:
    """One dataset's partitions in Dagster's event log."""

    def __init__(self, instance: dg.DagsterInstance, lineage: Lineage, plan: Plan) -> None:
        self.instance, self.lineage, self.plan, self.dataset = instance, lineage, plan, plan.dataset
        self.nodes = lineage.of_dataset(self.dataset.name)
        keys = defaultdict(set)
        for partition in self.nodes:
            for asset, key in (partition, *lineage.parents[partition]):
                keys[asset].add(key)
        self.latest = {
            Partition(asset, str(record.partition_key)): record
            for asset in keys
            for record in internals.latest_records(instance, asset, keys[asset])
        }

    @cached_property
    def _experiment_id(self) -> str:
        return tracking.experiment_id(self.dataset)

    def _fetch(self, partition: Partition, before: int | None = None) -> dg.EventLogRecord | None:
        chosen = dg.AssetRecordsFilter(
            dg.AssetKey(partition.asset), [partition.key], before_storage_id=before
        )
        return next(iter(self.instance.fetch_materializations(chosen, 1).records), None)

    def reread(self, partition: Partition) -> None:
        if record := self._fetch(partition):
            self.latest[partition] = record

    def _data_version(self, pointer: Pointer) -> str:
        """The fingerprint. That of `published_model` also changes with a rollback."""
        fingerprint = pointer.artifact.partition("/")[2]
        live = fits.published(self.dataset) if pointer.asset == "published_model" else None
        return f"{fingerprint}-{digest(live.models[live.champion])[:8]}" if live else fingerprint

    def materialization(
        self, node: Node, pointer: Pointer, provenance: dict[str, str] | None = None
    ) -> dg.AssetMaterialization:
        """By default, as made from its parents' latest versions."""
        partition = partition_of(self.dataset.name, node)
        seen = max((record.storage_id for record in self.latest.values()), default=0)
        inputs = {parent.asset: seen for parent in self.lineage.parents[partition]}
        provenance = provenance or internals.provenance_tags(code_version(partition.asset), inputs)
        return dg.AssetMaterialization(
            partition.asset,
            f"Skipped: {pointer.skipped}" if pointer.skipped else None,
            metadata(self.dataset, node, pointer, self._experiment_id),
            partition.key,
            provenance | {DATA_VERSION_TAG: self._data_version(pointer)},
        )

    def evaluations(
        self, node: Node, pointer: Pointer, failed: dict[str, str] | None = None
    ) -> list[dg.AssetCheckEvaluation]:
        partition = partition_of(self.dataset.name, node)
        about = artifacts.manifest(self.dataset.artifacts / pointer.artifact)["about"]
        results = checks.stored_results(self.plan, node, about) | (failed or {})
        return list(checks.evaluations(partition, results, self.latest.get(partition)))

    def _report_source(self, partition: Partition, version: str, shown: dict[str, Any]) -> None:
        if _version(self.latest.get(partition)) != version:
            # Staleness goes by an external asset's observations, and its colour by its materializations.
            for kind in (dg.AssetObservation, dg.AssetMaterialization):
                event = kind(partition.asset, None, shown, partition.key, {DATA_VERSION_TAG: version})
                self.instance.report_runless_asset_event(event)
            self.reread(partition)

    def report_sources(self) -> None:
        """Report the warehouse and the experiment files, where they have changed."""
        facts = self.plan.facts
        counts = {"checkins": facts.checkins, "users": facts.users, "pois": facts.pois}
        self._report_source(Partition(WAREHOUSE, self.dataset.name), facts.fingerprint, counts)
        outside = external_scores.versions(self.dataset)
        for partition, node in self.nodes.items():
            if partition.asset == "evaluation_report":
                trials = [(one.trial.study, one.node.key) for one in node.arguments["study"].scored]
                source = Partition(EXPERIMENT_FILE, partition.key)
                self._report_source(source, digest(trials, outside)[:20], {"evaluations": len(trials)})

    def _reads_fresh(self, partition: Partition, pointer: Pointer) -> bool:
        """Dagster's own rule."""
        last = self.latest.get(partition)
        code, inputs = internals.provenance(_tags(last))

        def is_unchanged(parent: Partition) -> bool:
            if parent.asset not in inputs:
                return False
            now, seen = self.latest.get(parent), inputs[parent.asset]
            return (
                not now or now.storage_id <= seen or _version(now) == _version(self._fetch(parent, seen + 1))
            )

        return (
            (_version(last), code) == (self._data_version(pointer), code_version(partition.asset))
            and set(inputs) <= self.lineage.parent_assets[partition.asset]
            and all(map(is_unchanged, self.lineage.parents[partition]))
        )

    def report_checks(self, node: Node, pointer: Pointer) -> None:
        for event in self.evaluations(node, pointer):
            internals.add_to_run(self.instance, pointer.dagster_run, event)

    def reconcile(self) -> None:
        self.report_sources()
        for partition, node in self.nodes.items():
            pointer, last = current.pointer(self.dataset, *node.name), self.latest.get(partition)
            if not (
                pointer and pointer.mlflow_run and artifacts.intact(self.dataset.artifacts / pointer.artifact)
            ):
                continue
            shown = last and last.asset_materialization
            if not self.plan.why_stale(node) and not self._reads_fresh(partition, pointer):
                event = self.materialization(node, pointer)
            elif shown and is_outdated(shown, self.dataset, node, pointer):
                event = self.materialization(node, pointer, _tags(last))  # if stale, it stays so
            else:
                continue
            internals.add_to_run(self.instance, pointer.dagster_run, event)
            self.reread(partition)
            self.report_checks(node, pointer)
