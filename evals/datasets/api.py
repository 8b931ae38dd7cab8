"""The dataset routes. The pages call these same functions."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, Self
from uuid import UUID

import msgspec
from django.db import IntegrityError, transaction
from django.db.models import OuterRef, QuerySet
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.api.replies import Done, Slice
from decimal_web.api.schema import documents
from decimal_web.capacity import about_to_wait
from decimal_web.errors import Conflict, Invalid, NotFound, TooLarge
from decimal_web.jobs.tasks import work_on
from decimal_web.limits import MIB, REQUEST_BYTES
from decimal_web.storage import workspace_turn
from decimal_web.text import Name, convert
from evals.datasets import additions, builds, exports
from evals.datasets.models import Dataset, DatasetVersion
from evals.datasets.rows import Row, Shape, row_of_case
from evals.datasets.selection import AnyVerdict, Rule, Tally
from evals.runs.case_files import read_cases
from traces.ids import find_by_id
from traces.rows import find_trace

MOST_ADDED = 500
CLIENT_PATIENCE_SECONDS = 25  # The client gives up after 30.


class DatasetRequest(Rule, kw_only=True):
    name: Name
    dataset_type: Shape = "cases"


class BuildRequest(msgspec.Struct):
    """`filters` are added to the dataset's for this build. Its `eval_verdict` replaces that verdict's axis."""

    filters: dict[str, Any] | None = None
    allowed_verdicts: list[AnyVerdict] | None = None


class DatasetVersionSummary(Tally, kw_only=True):
    id: UUID
    version_id: UUID
    version_number: int
    status: str
    job_id: int | None
    created_at: datetime

    @classmethod
    def of(cls, version: DatasetVersion) -> Self:
        return cls(
            **({} if version.status == "stopped" else version.tally),
            id=version.uid,
            version_id=version.uid,
            version_number=version.number,
            status=version.status,
            job_id=version.job_id,
            created_at=version.created_at,
        )


class DatasetSummary(DatasetRequest, kw_only=True):
    id: UUID
    training_target_agent: str | None
    row_count: int
    version_count: int
    current_version_id: UUID | None
    versions: Annotated[list[DatasetVersionSummary], msgspec.Meta(description="In a list, only the newest.")]

    @classmethod
    def of(cls, dataset: Dataset, versions: Sequence[DatasetVersion], current: DatasetVersion | None) -> Self:
        return cls(
            **dataset.rule,
            id=dataset.uid,
            name=dataset.name,
            dataset_type=dataset.dataset_type,  # type: ignore[arg-type]
            training_target_agent=dataset.rule["agent_name"],
            row_count=current.tally["row_count"] if current else 0,
            version_count=dataset.version_count,
            current_version_id=current.uid if current else None,
            versions=[DatasetVersionSummary.of(version) for version in versions],
        )


class DatasetList(msgspec.Struct):
    datasets: list[DatasetSummary]
    total: int


class TraceChoice(msgspec.Struct):
    trace_ids: Annotated[list[Name], msgspec.Meta(min_length=1, max_length=MOST_ADDED)]


class RowsAdded(msgspec.Struct):
    """A dataset without an agent is built again at once, and `version` is that build."""

    added: int
    version: DatasetVersionSummary | None


class AddedCase(msgspec.Struct):
    case_id: Name


class NoFields(msgspec.Struct):
    """An upload that has only its file."""


class DatasetExport(msgspec.Struct):
    format: Literal["jsonl", "parquet"] = "jsonl"
    shape: Annotated[Shape | None, msgspec.Meta(description="By default the dataset's `dataset_type`.")] = None


def find_dataset(caller: Caller, dataset_id: str) -> Dataset:
    return find_by_id(Dataset.objects.filter(workspace_id=caller.workspace_id), "dataset", dataset_id)


def versions_of(dataset: Dataset) -> QuerySet[DatasetVersion]:
    return dataset.versions.select_related("job").order_by("-number")


def current_version(dataset: Dataset) -> DatasetVersion | None:
    return versions_of(dataset).filter(state=DatasetVersion.State.READY).first()


@needs(Need.READ)
def list_datasets(caller: Caller, query: Slice) -> DatasetList:
    """List datasets, newest first."""
    datasets = Dataset.objects.filter(workspace_id=caller.workspace_id).order_by("-id")
    own = DatasetVersion.objects.filter(dataset=OuterRef("id")).order_by("-number").values("id")
    marked = datasets.annotate(newest=own[:1], current=own.filter(state=DatasetVersion.State.READY)[:1])
    page = [(each, each.newest, each.current) for each in marked[query.offset : query.offset + query.limit]]
    found = DatasetVersion.objects.select_related("job").in_bulk({key for _, *keys in page for key in keys if key})
    summaries = [
        DatasetSummary.of(dataset, [found[newest]] if newest in found else [], found.get(current))
        for dataset, newest, current in page
    ]
    return DatasetList(summaries, datasets.count())


@needs(Need.WRITE)
def create_dataset(caller: Caller, body: DatasetRequest) -> DatasetSummary:
    """Create a dataset. It has no rows until it is built."""
    body.scope()
    rule = {name: getattr(body, name) for name in Rule.__struct_fields__}
    try:
        with transaction.atomic():
            dataset = Dataset.objects.create(
                workspace_id=caller.workspace_id, name=body.name, dataset_type=body.dataset_type, rule=rule
            )
    except IntegrityError:
        raise Conflict(f"There is a dataset named {body.name!r} already.") from None
    return DatasetSummary.of(dataset, [], None)


@needs(Need.READ)
def get_dataset(caller: Caller, dataset_id: str) -> DatasetSummary:
    """A dataset and its versions, newest first."""
    dataset = find_dataset(caller, dataset_id)
    return DatasetSummary.of(dataset, list(versions_of(dataset)), current_version(dataset))


@needs(Need.ADMIN)
def delete_dataset(caller: Caller, dataset_id: str) -> Done:
    """Delete a dataset and all its versions."""
    with workspace_turn(caller.workspace_id):
        dataset = find_dataset(caller, dataset_id)
        dataset.delete()
        caller.audit("dataset.deleted", dataset.name)
    return Done()


@needs(Need.WRITE)
def preview_rule(caller: Caller, body: Rule) -> builds.Preview:
    """Count the rows that a dataset with this rule would have."""
    return builds.preview(caller.workspace_id, body)


@needs(Need.WRITE)
def build_dataset(caller: Caller, dataset_id: str, body: BuildRequest) -> DatasetVersionSummary:
    """Build the next version. One that takes over 25 s is returned as `building`, with a job to follow."""
    about_to_wait()
    return build(find_dataset(caller, dataset_id), body, CLIENT_PATIENCE_SECONDS)


@needs(Need.WRITE)
def add_traces(caller: Caller, dataset_id: str, body: TraceChoice) -> RowsAdded:
    """Add traces as cases, each with its corrected answer if it has one."""
    return add(find_dataset(caller, dataset_id), rows_of(caller, body))


@needs(Need.WRITE)
@documents(upload=NoFields)
def upload_cases(request: HttpRequest, caller: Caller, dataset_id: str) -> RowsAdded:
    """Add the cases of a JSON Lines, CSV or xlsx file. A case replaces an earlier one of its id."""
    dataset, file = find_dataset(caller, dataset_id), request.FILES.get("file")
    if file is None:
        raise Invalid("`file` is missing: send the cases as a multipart upload.")
    if (file.size or 0) > REQUEST_BYTES:
        raise TooLarge(f"A file of cases may have up to {REQUEST_BYTES // MIB} MiB.")
    return add(dataset, [row_of_case(script) for script in read_cases(file.file)])  # type: ignore[arg-type]


@needs(Need.WRITE)
def remove_case(caller: Caller, dataset_id: str, query: AddedCase) -> Done:
    """Leave a case that was added by hand out of later builds. A dataset without an agent is built again at once."""
    dataset = find_dataset(caller, dataset_id)
    additions.remove_row(dataset, query.case_id)
    _follow_change(dataset)
    return Done()


@needs(Need.READ)
def export_version(caller: Caller, dataset_id: str, version_id: UUID, query: DatasetExport) -> StreamingHttpResponse:
    """Download a version, as cases or as chat fine-tuning rows."""
    dataset = find_dataset(caller, dataset_id)
    version = dataset.versions.filter(uid=version_id).first()
    if version is None:
        raise NotFound(f"The dataset has no version {version_id}.")
    if version.state != DatasetVersion.State.READY:
        raise Conflict(f"Version {version.number} is {version.status}, and cannot be exported.")
    shape: Shape = query.shape or dataset.dataset_type  # type: ignore[assignment]
    parts, content_type = (
        (exports.as_parquet(version, shape), "application/octet-stream")
        if query.format == "parquet"
        else (exports.as_json_lines(version, shape), "application/x-ndjson")
    )
    with transaction.atomic():
        caller.audit("dataset.exported", f"{dataset.name}, version {version.number}")
    filename = f"{slugify(dataset.name) or 'dataset'}-v{version.number}-{shape}.{query.format}"
    headers = {"Content-Disposition": content_disposition_header(True, filename)}
    return StreamingHttpResponse(parts, content_type=content_type, headers=headers)


def build(dataset: Dataset, request: BuildRequest, seconds: float) -> DatasetVersionSummary:
    """Start the next version, and work on it here for up to `seconds`."""
    version = builds.start_build(dataset, _rule_for(dataset, request))
    if version.job:
        work_on(version.job, seconds)
    return DatasetVersionSummary.of(DatasetVersion.objects.filter(id=version.id).first() or version)


def rows_of(caller: Caller, choice: TraceChoice) -> list[Row]:
    return additions.rows_of_traces([find_trace(caller.workspace_id, trace_id) for trace_id in choice.trace_ids])


def add(dataset: Dataset, rows: list[Row]) -> RowsAdded:
    additions.add_rows(dataset, rows)
    return RowsAdded(len(rows), _follow_change(dataset))


def _follow_change(dataset: Dataset) -> DatasetVersionSummary | None:
    return None if dataset.rule["agent_name"] else build(dataset, BuildRequest(), 0)


def _rule_for(dataset: Dataset, request: BuildRequest) -> Rule:
    rule, filters = msgspec.convert(dataset.rule, Rule), dict(request.filters or {})
    if request.allowed_verdicts is not None:
        rule.allowed_verdicts = request.allowed_verdicts
    if asked := filters.pop("eval_verdict", None):
        new = convert({"allowed_verdicts": asked if isinstance(asked, list) else [asked]}, Rule)
        eval_verdicts = new.eval_verdicts or rule.eval_verdicts
        rule.allowed_verdicts = eval_verdicts + (new.training_verdicts or rule.training_verdicts)
    rule.filters = rule.filters | filters
    return rule
