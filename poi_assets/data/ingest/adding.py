"""`poi add`: from a user's data to an import."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal

from poi_assets.data.ingest import databases, inputs, staging
from poi_assets.data.ingest.describing import describe_places
from poi_assets.data.ingest.formats.encoding import known_encoding
from poi_assets.data.ingest.formats.table import Reader
from poi_assets.data.ingest.inputs import InputFile
from poi_assets.data.ingest.positions import refuse_if_swapped
from poi_assets.data.ingest.ratings import apparent_scale, check_ratings, parse_scale
from poi_assets.data.ingest.roles import Choice, Headers
from poi_assets.data.ingest.sources import Source, find_tables, understand
from poi_assets.data.ingest.summary import Summary, report, warnings
from poi_assets.errors import UserError
from poi_assets.store import manifest
from poi_assets.store.forgotten import forgotten
from poi_assets.store.home import DatasetHome
from poi_assets.store.manifest import ImportOptions, ImportRecord, Manifest, Query, Scale
from poi_assets.store.merge import append
from poi_assets.store.sql import row, statement
from poi_assets.store.transaction import Transaction, transaction
from poi_assets.store.warehouse import Facts

Inputs = Any
"""A path, a URL, "-" for standard input, or a Polars, pandas or Arrow frame; or a list of those."""

Mode = Literal["new", "append", "replace"]
LISTED_SOURCES = 3
QUERY_LABEL = "the query"


@dataclass(frozen=True)
class Request:
    given: list[tuple[Any, str | None]]  # each input, and its kind if the user said
    choices: list[Choice]
    options: ImportOptions
    query: str | None


def add(
    dataset: DatasetHome,
    paths: Inputs = (),
    *,
    checkins: Inputs = None,
    pois: Inputs = None,
    friends: Inputs = None,
    query: str | None = None,
    columns: Sequence[str] = (),
    date_order: str | None = None,
    naive_times: str | None = None,
    encoding: str | None = None,
    rating_scale: str | Scale | None = None,
    mode: Mode = "new",
) -> Summary:
    """Make one import of the inputs. Appending to a dataset that does not exist yet starts it.

    The inputs are only read. Whatever goes wrong, the dataset stays as it was.
    """
    kinds = {"checkins": checkins, "pois": pois, "friends": friends, None: paths}
    given = [(one, kind) for kind, some in kinds.items() for one in _listed(some)]
    if not given:
        raise UserError(f"Give the files or the folder to add, as in `poi add {dataset.name} exports/`.")
    if date_order not in (None, "dmy", "mdy") or naive_times not in (None, "local", "utc"):
        raise UserError("--date-order takes dmy or mdy, and --naive-times takes local or utc.")
    if sum(inputs.is_database(one) for one, _ in given) != bool(query):
        raise UserError('A database URL and --query "SELECT ..." go together, one of each.')
    options = ImportOptions(
        date_order=date_order,
        naive_times=naive_times,
        encoding=known_encoding(encoding) if encoding else None,
        rating_scale=parse_scale(rating_scale) if rating_scale else None,
    )
    request = Request(given, [Choice.parse(text) for text in columns], options, query)
    with dataset.lock("warehouse"), transaction(dataset) as work:
        present = _present(dataset, mode)
        fresh = Manifest(next_id=present.next_id, erased=forgotten(dataset).stamp)
        after, summary = _prepare(work, present if mode == "append" and dataset.exists() else fresh, request)
        work.commit(after, erasing=after.erased != present.erased)
        dataset.released_warehouse.unlink(missing_ok=True)  # a damaged one, which this replaces
    return replace(summary, changed=not present.entries or after.fingerprint != present.fingerprint)


def run_queries(dataset: DatasetHome) -> list[Summary]:
    """Append what the dataset's remembered queries give. One that brings nothing new makes no import.

    One that fails does not stop the others, and is raised after them.
    """
    summaries, failures = [], []
    for query in manifest.load(dataset).queries:
        request = Request([(query.url, query.kind)], [], ImportOptions(), query.sql)
        try:
            with dataset.lock("warehouse"), transaction(dataset) as work:
                after, summary = _prepare(work, manifest.load(dataset), request)
                if summary.changed or after.entries[-1].counts["rejected"]:
                    work.commit(after)
                    summaries.append(summary)
        except UserError as error:
            failures.append(str(error))
    if failures:
        raise UserError("\n".join(failures))
    return summaries


def _listed(some: Inputs) -> list[Any]:
    return [] if some is None else list(some) if isinstance(some, list | tuple | set | Iterator) else [some]


def _present(dataset: DatasetHome, mode: Mode) -> Manifest:
    if not dataset.exists():
        return Manifest()
    if mode == "new":
        raise UserError(
            f"Dataset {dataset.name!r} exists. Pass --append to add to it, or --replace to start it afresh."
        )
    try:
        return manifest.load(dataset)
    except UserError:
        if mode == "append":
            raise
        return Manifest()  # a damaged one is being replaced


def _fetch(reader: Reader, dataset: DatasetHome, before: Manifest, request: Request) -> list[InputFile]:
    files = []
    for given, kind in request.given:
        if request.query and inputs.is_database(given):
            url, copy = databases.without_password(given), reader.new_file()
            asked = [entry.record for entry in before.entries if entry.record.query]
            times = [one.latest for one in asked if one.latest and one.query == Query(url, request.query)]
            since = max(times) - databases.OVERLAP if times else databases.BEGINNING
            databases.fetch(given, request.query, since, copy)
            files.append(InputFile(copy, QUERY_LABEL, kind, True))
        else:
            files += inputs.files_of(reader, given, kind, dataset.home.root)
    return files


def _prepare(work: Transaction, before: Manifest, request: Request) -> tuple[Manifest, Summary]:
    """Write an import and its changes. Gives the manifest that commits them."""
    connection, dataset, chosen = work.connection, work.dataset, request.options
    connection.execute(statement("readers/macros"))
    connection.execute(statement("imports/workspace"))
    reader = Reader(connection, work.scratch, Headers(request.choices), chosen, before.options)
    files = _fetch(reader, dataset, before, request)
    found, unused = find_tables(reader, files)
    sources, unknown = understand(reader, found, request.choices)
    unused |= unknown
    _refuse_if_unfit(sources, unused, before)
    orders = staging.date_orders(reader, sources)
    utc = [staging.is_utc(reader, source) for source in sources]
    erased = forgotten(dataset)
    staging.stage(connection, sources, orders, utc, erased)
    left_out = describe_places(work, before, erased)
    refuse_if_swapped(connection, sources)

    ratings = dict(connection.execute(statement("imports/ratings")).fetchall())
    apparent, settled = apparent_scale(ratings), chosen.rating_scale or before.rating_scale
    strays = check_ratings(ratings, settled or apparent, guessed=not settled)
    record = ImportRecord(
        import_id=before.next_id,
        source=erased.masked(_source_of(request)),
        when=datetime.now(UTC),
        rows=work.write_import(before.next_id, "incoming"),
        options=chosen,
        apparent_scale=apparent,
        left_out=left_out,
    )
    record, queries = _with_query(work, record, request, sources, before.queries)
    after = replace(append(work, before, record), queries=queries)
    facts = Facts.of(after)
    if not facts.checkins and not before.entries:
        raise UserError(f"There are no check-ins in {', '.join(s.table.label for s in sources)}.")
    inputs.note_inputs(
        dataset, [file.original for file in files if file.original and file.label not in unused]
    )

    fates: dict[int, dict[str | None, int]] = defaultdict(dict)
    for file, reason, rows in connection.execute(statement("imports/tally")).fetchall():
        fates[file][reason] = rows
    arrivals, doubts = (
        row(connection, statement("imports/arrivals")),
        row(connection, statement("imports/doubts")),
    )
    return after, Summary(
        name=dataset.name,
        import_id=record.import_id,
        changed=after.fingerprint != before.fingerprint,
        added=after.entries[-1].counts["checkins"],
        facts=facts,
        files=[report(source, orders[at], utc[at], fates[at]) for at, source in enumerate(sources)],
        unused_files=unused,
        warnings=warnings(arrivals, doubts, facts) + ([strays] if strays else []),
        remembered=record.query if record.query in queries else None,
    )


def _source_of(request: Request) -> str:
    names = [
        databases.without_password(given) if inputs.is_database(given) else inputs.describe(given)
        for given, _ in request.given
    ]
    more = f" and {len(names) - LISTED_SOURCES} more" if len(names) > LISTED_SOURCES else ""
    return ", ".join(names[:LISTED_SOURCES]) + more


def _with_query(
    work: Transaction, record: ImportRecord, request: Request, sources: list[Source], known: tuple[Query, ...]
) -> tuple[ImportRecord, tuple[Query, ...]]:
    """Note a query that has `:since`. It replaces any other for the same database and kind of table."""
    if not request.query or not databases.SINCE.search(request.query):
        return record, known
    [url] = [databases.without_password(given) for given, _ in request.given if inputs.is_database(given)]
    file, source = next((at, one) for at, one in enumerate(sources) if one.table.label == QUERY_LABEL)
    query = Query(url, request.query, source.kind)
    [(latest,)] = work.connection.execute(statement("imports/latest"), [file]).fetchall()
    others = tuple(one for one in known if (one.url, one.kind) != (url, query.kind))
    return replace(record, query=query, latest=latest), (*others, query)


def _refuse_if_unfit(sources: list[Source], unused: dict[str, str], before: Manifest) -> None:
    visits = [source for source in sources if source.kind == "checkins"]
    if not (sources if before.entries else visits):
        seen = [f"{source.table.label} holds {source.kind}" for source in sources]
        seen += [f"{label}: {reason}" for label, reason in unused.items()]
        raise UserError(
            f"Found no check-ins ({'; '.join(seen[:10]) or 'there are no files'}). Check-ins need "
            "a user and a POI column: name them with --column user=HEADER --column poi=HEADER."
        )
    timed = {"time" in source.roles: source.table.label for source in visits}
    if before.total("checkins"):
        timed.setdefault(before.bounds.first_time is not None, "the dataset")
    if len(timed) > 1:
        raise UserError(
            f"The check-ins of {timed[True]} have times, and those of {timed[False]} have none. "
            "Name the column with --column time=HEADER, or add them as separate datasets."
        )
