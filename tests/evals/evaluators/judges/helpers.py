"""What the judges' tests share."""

from tests.traces_for_tests import sent_trace

JUDGE_NOW = {"mode": "llm_judge"}


def status(api):
    return api.get("judge").json()


def send_many(api, count):
    return api.post("traces/batch", [sent_trace() for _ in range(count)]).json()["trace_ids"]
