"""What a Langfuse SDK calls besides its trace path: scores, and the check of its keys."""

from typing import Any

import msgspec
from django.http import HttpRequest
from rest_framework.response import Response

from decimal_web.accounts.access import Caller, Need, needs
from decimal_web.accounts.models import Workspace
from decimal_web.api.schema import documents
from decimal_web.bodies import read_body
from decimal_web.clock import now_us
from decimal_web.errors import Invalid, Refusal
from decimal_web.params import from_json
from evals.otlp.assembly import receive
from traces.formats.attributes import text
from traces.formats.otlp.pieces import Pieces
from traces.formats.otlp.scores import read_langfuse_score

Scores = list[Any] | dict[str, Any]


class LangfuseEvent(msgspec.Struct):
    id: str = ""
    type: str = ""
    timestamp: str | None = None
    body: dict[str, Any] = {}


class LangfuseEvents(msgspec.Struct):
    batch: list[LangfuseEvent]


@needs(Need.SEND)
@documents(body=Scores, reply=dict[str, Any])
def create_scores(request: HttpRequest, caller: Caller) -> Response:
    """Take a Langfuse score, or a list of them. With 207, those in `errors` were refused and the rest are kept."""
    sent = from_json(read_body(request), Scores)
    if isinstance(sent, dict):
        if refused := _keep(caller, [sent]):
            raise Refusal(refused[0])
        return Response({"id": text(sent, "id")})
    if not (refused := _keep(caller, sent)):
        return Response({"message": "Accepted"}, 202)
    errors = [{"message": f"Score {position + 1}: {reason}"} for position, reason in sorted(refused.items())]
    return Response({"accepted": len(sent) - len(errors), "rejected": len(errors), "errors": errors}, 207)


@needs(Need.SEND)
@documents(reply=dict[str, Any])
def ingest_events(caller: Caller, body: LangfuseEvents) -> Response:
    """Take scores as older Langfuse SDKs send them. The reply is 207, with each event in `successes` or `errors`."""
    scores = [event for event in body.batch if event.type == "score-create"]
    refused = _keep(caller, [{"timestamp": event.timestamp} | event.body for event in scores])
    reasons = [(scores[position], reason) for position, reason in refused.items()]
    only_scores = "Only scores are taken here. Send traces over OpenTelemetry, as the SDKs do from version 3."
    reasons += [(event, only_scores) for event in body.batch if event.type != "score-create"]
    successes = [{"id": event.id, "status": 201} for position, event in enumerate(scores) if position not in refused]
    errors = [{"id": event.id, "status": 400, "message": reason} for event, reason in reasons]
    return Response({"successes": successes, "errors": errors}, 207)


@needs(Need.LOOK_UP)
def list_projects(caller: Caller) -> dict[str, Any]:
    """Name the key's workspace as a Langfuse project, for the SDK's `auth_check()`."""
    workspace = Workspace.objects.get(id=caller.workspace_id)
    named = {"id": workspace.slug, "name": workspace.name}
    return {"data": [named | {"organization": named, "metadata": {}}]}


def _keep(caller: Caller, scores: list[Any]) -> dict[int, str]:
    """Returns the reasons for those that were refused, by position."""
    now, refused, trace_ids = now_us(), {}, {}
    arrivals: dict[str, Pieces] = {}
    for position, sent in enumerate(scores):
        try:
            trace_ids[position], score = read_langfuse_score(sent, now + position)
        except Invalid as error:
            refused[position] = str(error)
        else:
            arrivals.setdefault(trace_ids[position], Pieces()).logs.append(score)
    too_large = receive(caller.workspace_id, arrivals).refused
    return refused | {position: too_large[uid] for position, uid in trace_ids.items() if uid in too_large}
