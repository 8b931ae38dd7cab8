"""Traces in the client's shape, for tests to send."""

import gzip
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import uuid4

SAMPLES = Path(__file__).parent / "samples"


def sdk_sample(name):
    return json.loads((SAMPLES / "sdk" / f"{name}.json").read_text())


def recorded_runs():
    """What the client's tracers sent for runs on scripted models, by the run's name."""
    return json.loads(gzip.decompress((SAMPLES / "sdk" / "tracers.json.gz").read_bytes()))


def sent_trace(*, scores=(), seconds=1, age=timedelta(minutes=5), **fields):
    """`scores` maps names to values."""
    start = datetime.now(UTC) - age
    return {
        "id": str(uuid4()),
        "agent_name": "support",
        "status": "success",
        "started_at": start.isoformat(),
        "ended_at": (start + timedelta(seconds=seconds)).isoformat(),
        "user_input_preview": "Where is order A1?",
        "final_output_preview": "Order A1 has shipped.",
        "eval_scores": [{"name": name, "score": score, "source": "custom"} for name, score in dict(scores).items()],
    } | fields


def send(api, **fields):
    """Send one trace, and return its id."""
    reply = api.post("traces", sent_trace(**fields))
    assert reply.status_code == 200, reply.content
    return reply.json()["id"]


def push(api, trace_id, source="pushed", **scores):
    body = {"source": source, "scores": [{"name": name, "score": score} for name, score in scores.items()]}
    return api.post(f"traces/{trace_id}/eval-scores", body)
