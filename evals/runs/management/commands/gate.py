import sys
import time
from fractions import Fraction
from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from decimal_web import commands
from decimal_web.errors import Invalid, Refusal
from evals.runs import shapes
from evals.runs.cli.gate import GateResult, Rules, Ruling, apply_rules, overall
from evals.runs.cli.options import between, share
from evals.runs.cli.reports import LISTED, GateReport
from evals.runs.cli.server import Server
from evals.runs.cli.sources import find_run_id

POLL_SECONDS = 0.5


class Command(commands.Command):
    help = (
        "Pass or fail a run, for CI. It exits with 0 for a pass, 1 for a fail and 2 when it cannot tell, and prints "
        "a summary in Markdown. --baseline alone means --not-worse, and no rule at all means --min-pass-rate 1. "
        "It reaches the server with DECIMAL_BASE_URL and DECIMAL_API_KEY."
    )
    example = (
        "decimal-web gate 42 --min-pass-rate 0.9 --junit gate.xml\n"
        "decimal-web gate latest --agent support --baseline main --no-new-failures"
    )
    needs_database = False
    error_status = GateResult.CANNOT_TELL.value

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("run", metavar="RUN", help="a run's id or URL; with --agent, also a label or `latest`")
        add("--agent", metavar="NAME", help="the agent whose run to find")
        add("--baseline", metavar="RUN", help="the run to compare with: its id, URL or label, or `latest`")
        add("--min-pass-rate", type=share, metavar="SHARE", help="fail under this pass rate, such as 0.9")
        add("--no-new-failures", action="store_true", help="fail if a case fails that passed in the baseline")
        add("--not-worse", action="store_true", help="fail if the run is significantly worse than the baseline")
        add("--max-errors", type=between(0, 10**9), default=0, metavar="N", help="errored cases to allow (default: 0)")
        add("--wait", type=between(0.0, 86400.0), default=30, metavar="SECONDS", help="for scoring (default: 30)")
        add("--junit", type=Path, metavar="FILE", help="also write JUnit XML here")

    def handle(self, junit: Path | None, **options: Any) -> None:
        try:
            report = _report(options, every_case=junit is not None)
        except Refusal as refusal:
            report = GateReport([Ruling("The run can be read", GateResult.CANNOT_TELL, str(refusal))])
        self.stdout.write(report.markdown())
        if junit:
            junit.parent.mkdir(parents=True, exist_ok=True)
            junit.write_bytes(report.junit())
        if result := overall(report.rulings):
            sys.exit(result.value)


def _rules(options: dict[str, Any]) -> Rules:
    rules = Rules(*(options[name] for name in Rules._fields))
    comparing = rules.no_new_failures or rules.not_worse
    if options["baseline"] is None:
        if comparing:
            raise Invalid("--no-new-failures and --not-worse need --baseline.")
        return rules._replace(min_pass_rate=Fraction(1)) if rules.min_pass_rate is None else rules
    return rules if comparing else rules._replace(not_worse=True)


def _report(options: dict[str, Any], *, every_case: bool) -> GateReport:
    rules, server, deadline = _rules(options), Server(), time.monotonic() + options["wait"]
    run, comparison = _once_scored(server, find_run_id(server, options["run"], options["agent"]), deadline), None
    if options["baseline"] is not None:
        baseline_id = find_run_id(server, options["baseline"], run.agent_name, baseline_for=run.id)
        if baseline_id == run.id:
            raise Invalid("The baseline is the run itself.")
        _once_scored(server, baseline_id, deadline)
        query = {"baseline": baseline_id, "newly_failing": True, "limit": LISTED}
        comparison = server.get(f"runs/{run.id}/compare", shapes.RunComparison, **query)

    cases: list[shapes.CaseHead] = []
    for outcome, count in run.cases.items():
        wanted = count if every_case else min(count, LISTED) * (outcome in ("failed", "errored"))
        for offset in range(0, wanted, shapes.MOST_AT_ONCE):
            page = {"outcome": outcome, "offset": offset, "limit": min(wanted, shapes.MOST_AT_ONCE)}
            cases += server.get(f"runs/{run.id}/cases", shapes.CaseList, **page).cases
    return GateReport(apply_rules(rules, run, comparison), server.pages_url, run, comparison, cases)


def _once_scored(server: Server, run_id: int, deadline: float) -> shapes.RunDetail:
    while (run := server.get(f"runs/{run_id}", shapes.RunDetail)).scoring and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
    return run
