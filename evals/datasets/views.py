"""The dataset pages, and the dialog that adds traces to one."""

from itertools import chain, islice
from typing import Annotated, Any

import msgspec
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.api.replies import Offset, Slice
from decimal_web.errors import Invalid
from decimal_web.text import Name, as_text, parse_json
from evals.datasets import api, builds
from evals.datasets.exports import has_parquet, packed_batches
from evals.datasets.models import Dataset
from evals.datasets.rows import Shape, line_of
from evals.datasets.selection import AnyVerdict, Rule
from evals.verdicts.filters import TraceFilter
from evals.verdicts.listing import TraceList
from evals.verdicts.terms import TrainingVerdict, Verdict
from traces.agents.models import Agent

ROWS_SHOWN = 20
VERSIONS_SHOWN = 50


class RuleForm(msgspec.Struct, kw_only=True):
    agent_name: Name | None = None
    allowed_verdicts: list[AnyVerdict] = []
    days: int = 0
    environment: Name | None = None
    version: Name | None = None
    q: Name | None = None
    include_evaluation: bool = False
    include_doubtful: bool = False

    def rule_fields(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in RuleForm.__struct_fields__}
        filters = {name: fields.pop(name) for name in ("days", "environment", "version", "q")}
        return fields | {"filters": {name: value for name, value in filters.items() if value}}


class DatasetForm(RuleForm, kw_only=True):
    name: Name
    dataset_type: Shape = "cases"


class Selection(TraceFilter, kw_only=True):
    """Traces by id, or else the newest under a filter."""

    trace: Annotated[list[Name], msgspec.Meta(max_length=api.MOST_ADDED)] = []


class AddedQuery(msgspec.Struct):
    offset: Offset = 0


class AddForm(msgspec.Struct):
    name: Name
    trace: Annotated[list[Name], msgspec.Meta(max_length=api.MOST_ADDED)]


@needs(Need.READ)
def dataset_list(request: HttpRequest, caller: Caller, query: Slice) -> HttpResponse:
    found = api.list_datasets(caller, query)
    older = query.offset + query.limit
    return render(request, "datasets/list.html", {"found": found, "older_offset": older * (older < found.total)})


@needs(Need.WRITE)
def new_dataset(request: HttpRequest, caller: Caller) -> HttpResponse:
    agents = Agent.objects.filter(workspace_id=caller.workspace_id).order_by("name").values_list("name", flat=True)
    axes = {"Eval verdict": list(Verdict), "Training verdict": list(TrainingVerdict)}
    return render(request, "datasets/new.html", {"agent_names": agents, "axes": axes})


@needs(Need.WRITE)
def preview_rule(request: HttpRequest, caller: Caller, form: RuleForm) -> HttpResponse:
    return render(request, "datasets/preview.html", {"preview": api.preview_rule(caller, Rule(**form.rule_fields()))})


@needs(Need.WRITE)
def create_dataset(caller: Caller, form: DatasetForm) -> HttpResponse:
    wanted = api.DatasetRequest(name=form.name, dataset_type=form.dataset_type, **form.rule_fields())
    dataset = api.find_dataset(caller, api.create_dataset(caller, wanted).id.hex)
    if form.agent_name:
        api.build(dataset, api.BuildRequest(), 0.5)
    return HttpResponse(headers={"HX-Redirect": dataset.get_absolute_url()})


@needs(Need.READ)
def dataset_page(request: HttpRequest, caller: Caller, dataset_id: str, query: AddedQuery) -> HttpResponse:
    dataset = api.find_dataset(caller, dataset_id)
    versions, current = list(api.versions_of(dataset)[:VERSIONS_SHOWN]), api.current_version(dataset)
    first_rows = islice(chain.from_iterable(packed_batches(current, ROWS_SHOWN)), ROWS_SHOWN) if current else ()
    older = query.offset + ROWS_SHOWN
    added = dataset.present_rows.order_by("-id")[query.offset : older]
    context = {
        "dataset": api.DatasetSummary.of(dataset, versions, current),
        "jobs": [version.job for version in versions if version.status == "building"],
        "current": current,
        "has_parquet": has_parquet(),
        "rows": list(map(_shown, first_rows)),
        "added": [_shown(row.lines) | {"id": row.case_id} for row in added],
        "added_count": dataset.added_cases,
        "older_offset": older * (older < dataset.added_cases),
    }
    return render(request, "datasets/dataset.html", context)


@needs(Need.WRITE)
def preview_build(request: HttpRequest, caller: Caller, dataset_id: str) -> HttpResponse:
    dataset = api.find_dataset(caller, dataset_id)
    preview = builds.preview(caller.workspace_id, msgspec.convert(dataset.rule, Rule), dataset)
    return render(request, "datasets/preview.html", {"preview": preview})


@needs(Need.WRITE)
def build_dataset(caller: Caller, dataset_id: str) -> HttpResponse:
    dataset = api.find_dataset(caller, dataset_id)
    api.build(dataset, api.BuildRequest(), 0.5)
    return redirect(dataset)


@needs(Need.WRITE)
def upload_cases(request: HttpRequest, caller: Caller, dataset_id: str) -> HttpResponse:
    added = api.upload_cases(request, caller, dataset_id).added
    messages.success(request, f"Added {added:,} case{pluralize(added)}.")
    return redirect("dataset", dataset_id)


@needs(Need.WRITE)
def remove_case(request: HttpRequest, caller: Caller, dataset_id: str, form: api.AddedCase) -> HttpResponse:
    api.remove_case(caller, dataset_id, form)
    messages.success(request, "The case was removed. Versions that were built before keep it.")
    return redirect("dataset", dataset_id)


@needs(Need.ADMIN)
def delete_dataset(caller: Caller, dataset_id: str) -> HttpResponse:
    api.delete_dataset(caller, dataset_id)
    return redirect("datasets")


@needs(Need.WRITE)
def add_dialog(request: HttpRequest, caller: Caller, query: Selection) -> HttpResponse:
    datasets = Dataset.objects.filter(workspace_id=caller.workspace_id).order_by("-id")
    by_hand = next((dataset.name for dataset in datasets if not dataset.rule["agent_name"]), "Test cases")
    trace_ids, more = query.trace, None
    if not trace_ids and query.query_string:
        traces, more = TraceList(caller.workspace_id, query).page(api.MOST_ADDED)
        trace_ids = [trace.public_id for trace in traces]
    if not trace_ids:
        raise Invalid("Tick the traces to add first.")
    context = {"trace_ids": trace_ids, "more": more, "datasets": datasets, "suggested": by_hand}
    return render(request, "datasets/add.html", context)


@needs(Need.WRITE)
def add_traces(request: HttpRequest, caller: Caller, form: AddForm) -> HttpResponse:
    rows = api.rows_of(caller, api.TraceChoice(form.trace))
    named = Dataset.objects.filter(workspace_id=caller.workspace_id, name=form.name)
    if not named.exists():
        api.create_dataset(caller, api.DatasetRequest(name=form.name))
    dataset = named.get()
    context = {"dataset": dataset, "result": api.add(dataset, rows), "skipped": len(set(form.trace)) - len(rows)}
    return render(request, "datasets/added.html", context)


def _shown(packed: bytes | memoryview) -> dict[str, str]:
    case = parse_json(line_of(packed, "cases"))
    first = case["turns"][0] if "turns" in case else case
    return {name: as_text(first.get(name))[:300] for name in ("input", "expected", "output")}
