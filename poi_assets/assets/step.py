"""What every asset does when it is run: build its own partition, after whatever is stale upstream.

One Dagster run has one partition key. So the upstream partitions are events of this step, not steps.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import dagster as dg

from poi_assets.assets import checks
from poi_assets.assets.instance import DATASET_TAG, holding_open, owner_tag
from poi_assets.assets.partitions import LAST_ASSET, Lineage, Partition, dataset_of, partition_of
from poi_assets.assets.refresh import recover
from poi_assets.assets.resources import ClusterResource, HomeResource, MlflowResource
from poi_assets.assets.status import Status
from poi_assets.errors import Damaged, DataChanged, UserError
from poi_assets.pipeline.mlflow import tracking
from poi_assets.pipeline.planning.graph import Node, in_order
from poi_assets.pipeline.planning.plan import Plan, targets_of
from poi_assets.pipeline.running.build import Builder, CheckFailed, Watcher, check_again
from poi_assets.pipeline.running.owner import DAGSTER_TAG
from poi_assets.pipeline.upkeep import erasure, inbox
from poi_assets.store import current
from poi_assets.store.home import DatasetHome

REFRESH_JOB = "refresh"
PROGRESS_TAG, REFUSED_TAG = "poi.progress", "poi.refused"

Events = Iterator[dg.MaterializeResult | dg.AssetMaterialization | dg.AssetCheckEvaluation]


class Work(NamedTuple):
    """Nodes to materialize in order, under the dataset's locks. The last is the run's own partition."""

    plan: Plan
    nodes: list[Node]
    build: Builder
    watcher: Watcher


@dataclass(frozen=True)
class Step:
    context: dg.AssetExecutionContext
    lineage: Lineage
    home: HomeResource
    mlflow: MlflowResource
    cluster: ClusterResource

    def _tag(self, tags: dict[str, str]) -> None:
        self.context.instance.add_run_tags(self.context.run.run_id, tags)

    def _record(self, status: Status, work: Work, node: Node) -> Events:
        dataset, run = work.plan.dataset, self.context.run
        partition = partition_of(dataset.name, node)
        tags = {DAGSTER_TAG: run.run_id} | tracking.current_tags(self.lineage.members[partition])
        tags |= {name: value for name, value in run.tags.items() if name == tracking.SCHEDULED_TAG}
        try:
            with self.mlflow.recorded(work.plan, node, work.build, tags) as pointer:
                event = status.materialization(node, pointer)
                if node is work.nodes[-1]:
                    yield dg.MaterializeResult(
                        asset_key=event.asset_key, metadata=event.metadata, tags=event.tags
                    )
                else:
                    yield event
                status.reread(partition)
                yield from status.evaluations(node, pointer)
        except DataChanged:
            raise
        except Exception as error:
            current.note_failure(dataset, message := f"{node} failed: {error}")
            if not isinstance(error, CheckFailed):
                raise
            yield checks.evaluation(partition, error.check, str(error), status.latest.get(partition))
            raise dg.Failure(message, allow_retries=False) from None

    def materialize(self, work: Work) -> Events:
        dataset = work.plan.dataset
        self.lineage.add(dataset, work.nodes)
        tracking.close_abandoned(dataset)
        status = Status(self.context.instance, self.lineage, work.plan)
        status.reconcile()
        with holding_open(dataset.home, self.context.run.run_id):
            for done, node in enumerate(work.nodes, 1):
                self._tag({PROGRESS_TAG: (progress := f"{done} of {len(work.nodes)}")})
                self.context.log.info("%s: %s", progress, partition_of(dataset.name, node))
                with work.watcher.step(node):
                    yield from self._record(status, work, node)
        status.reconcile()
        self.mlflow.mark_current(work.plan, self.lineage)

    def _bring_up(self, dataset: DatasetHome, node: Node) -> Events:
        recover(dataset)
        if node.stage.group == "serving":  # the serving experiment may have changed since the launch
            node = next(
                own for own in in_order([targets_of(dataset).recommendations]) if own.name == node.name
            )
        with dataset.lock("use", shared=True), dataset.lock("run"):
            while True:
                plan = Plan(dataset)
                nodes = [*plan.stale(node.upstream), node]
                with suppress(DataChanged), self.cluster.builder(plan, nodes) as build:
                    yield from self.materialize(Work(plan, nodes, build, Watcher()))
                    return

    def _take_inbox(self, dataset: DatasetHome) -> list[str]:
        """Append the files that have arrived. Gives those that were refused."""
        refused = inbox.take(dataset)
        # A re-execution inherits this tag, and fails as long as those files are refused.
        earlier = json.loads(self.context.run.tags.get(REFUSED_TAG, "[]"))
        if refused := sorted({*refused, *earlier} & set(inbox.refused(dataset))):
            self._tag({REFUSED_TAG: json.dumps(refused)})
        return refused

    def _run_queries(self, dataset: DatasetHome) -> str | None:
        """Append what the remembered queries give. Gives the cause if one fails."""
        from poi_assets.data.ingest import run_queries  # loading the definitions does not need the readers

        try:
            for summary in run_queries(dataset):
                self.context.log.info("A query brought %d check-ins.", summary.added)
        except Damaged:
            raise
        except UserError as cause:
            return str(cause)
        return None

    def _refresh(self, dataset: DatasetHome, node: Node) -> Events:
        """A source that fails does not hold up the others, but fails the run once they have gone through."""
        erasure.keep_pending(dataset)
        refused = self._take_inbox(dataset)
        problems = [f"Refused: inbox/{dataset.name}/{name}." for name in refused]
        if dataset.exists() or not refused:
            cause = self._run_queries(self.home.dataset(dataset.name))
            inbox.take_events(dataset)
            yield from self._bring_up(dataset, node)
            current.failure_file(dataset).unlink(missing_ok=True)
            if cause:
                current.note_failure(dataset, cause)
                problems.append(f"A database query of {dataset.name} failed.")
        if problems:  # a cause may quote personal data, which Dagster's logs must not keep
            raise UserError(f"{' '.join(problems)} `poi status {dataset.name}` says why.")

    def _check(self, asset: str) -> Events:
        """Run the checks on the stored output of the run's partition, or else of every fresh one."""
        chosen = self.context.partition_key if self.context.has_partition_key else None
        for name in self.lineage.datasets:
            if (dataset := self.home.slot(name)).exists() and name == dataset_of(chosen or name):
                status = Status(self.context.instance, self.lineage, plan := Plan(dataset))
                for partition, node in status.nodes.items():
                    if partition == (asset, chosen or partition.key) and (
                        pointer := plan.fresh_pointer(node)
                    ):
                        with dataset.lock("use", shared=True):
                            failed = check_again(plan, node)
                        yield from status.evaluations(node, pointer, failed)

    def launched(self, asset: str) -> Events:
        """For a run that the UI, a schedule or a sensor has launched."""
        self._tag(owner_tag(self.context.run.run_id))
        try:
            if not self.context.selected_asset_keys:
                yield from self._check(asset)
                return
            key = self.context.partition_key if self.context.has_partition_key else ""
            if not (node := self.lineage.nodes.get(Partition(asset, key))):
                raise UserError(f"{asset} has no partition {key!r}. Choose one of those that it lists.")
            self._tag({DATASET_TAG: (name := dataset_of(key))})
            if self.context.job_name == REFRESH_JOB and asset == LAST_ASSET:
                yield from self._refresh(self.home.slot(name), node)
            else:
                yield from self._bring_up(self.home.dataset(name), node)
        except UserError as mistake:
            raise dg.Failure(str(mistake), allow_retries=False) from None
