import signal
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

from django.core.management import CommandParser

from decimal_web import commands
from decimal_web.errors import Invalid, Refusal
from decimal_web.limits import NAME_LENGTH
from evals.runs import shapes
from evals.runs.cli.agents import AgentCaller, CommandAgent, UrlAgent
from evals.runs.cli.options import between
from evals.runs.cli.reports import one_line, run_summary
from evals.runs.cli.runner import Runner, plan
from evals.runs.cli.server import Server
from evals.runs.cli.sources import load_cases
from evals.runs.expectations import Match

EXPORT_SECONDS = 6  # OpenTelemetry's batch exporters hold spans for 5 seconds.


class Command(commands.Command):
    help = (
        "Put cases through any agent, and record the run. It reaches the server with DECIMAL_BASE_URL and "
        "DECIMAL_API_KEY. It prints the run's id on standard output, and all else on standard error."
    )
    example = (
        "decimal-web run cases.jsonl --agent support --url http://localhost:9000/chat --repeat 3\n"
        'decimal-web run cases.csv --agent support --command "node agent.js" --label main'
    )
    needs_database = False
    error_status = 2

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("cases", metavar="CASES", help="a JSON Lines or CSV file, - for standard input, or a saved dataset's name")
        add("--agent", required=True, metavar="NAME", help="the agent's name on the server")
        target = parser.add_mutually_exclusive_group(required=True)
        target.add_argument("--url", help="POST each turn here")
        target.add_argument(
            "--command", help="run this for each turn, without a shell, with the turn on standard input"
        )
        add("--label", default="", help="a name for the run, such as a branch")
        add("--repeat", type=between(1, 1000), default=1, metavar="N", help="attempts at each case (default: 1)")
        add("--concurrency", type=between(1, 256), default=8, metavar="N", help="cases at a time (default: 8)")
        add("--timeout", type=between(0.01, 86400.0), default=60, metavar="SECONDS", help="for a turn (default: 60)")
        add("--match", choices=get_args(Match), default="exact", help="how to check `expected` (default: exact)")
        add("--text", action="store_true", help="send the bare input, in place of JSON")
        add("--answer-field", default="", metavar="PATH", help="where a JSON reply has its answer, such as data.0.text")
        add("--header", action="append", default=[], metavar="'NAME: VALUE'", help="sent to --url; may be repeated")
        seconds: dict[str, Any] = {"type": between(0.0, 86400.0), "metavar": "SECONDS"}
        add("--span-wait", **seconds, help=f"for the agent's spans (default: {EXPORT_SECONDS} with --url, else 0)")
        add("--wait", **seconds, default=600, help="for the server's scores (default: 600)")

    def handle(self, cases: str, **options: Any) -> None:
        server, agent = Server(), self._agent(options)
        scripts = load_cases(server, cases)
        if options["text"] and any(len(script.turns) > 1 for script in scripts):
            raise Invalid("--text cannot carry a conversation, and some cases have several turns.")
        if unknown := sorted({name for script in scripts for name in script.other} - {"output"}):
            self._say(f"These fields are not expectations, and are not checked: {one_line(', '.join(unknown))}")
        planned = plan(scripts, options["repeat"])
        setup = "standard input" if cases == "-" else Path(cases).name[:NAME_LENGTH]
        new = shapes.NewRun(options["agent"], options["label"], "runner", setup, len(planned))
        run = server.call("POST", "runs", new, shapes.RunDetail)
        self._say(f"Run {run.id}: {server.pages_url}{run.url}")
        settings = options["concurrency"], options["match"], not options["text"], options["answer_field"]
        runner = Runner(server, agent, run.id, *settings)
        span_wait = EXPORT_SECONDS * bool(options["url"]) if options["span_wait"] is None else options["span_wait"]

        signal.signal(signal.SIGTERM, signal.default_int_handler)  # A cancelled CI job ends the run as Ctrl+C does.
        try:
            with commands.progress_bar("Running cases", len(planned)) as advance:
                runner.run_cases(planned, advance)
            with commands.progress_bar("Waiting for spans and scores", len(planned)) as advance:
                runner.wait(span_wait, options["wait"], advance)
        except KeyboardInterrupt, Refusal:
            with suppress(Refusal):
                server.call("PATCH", f"runs/{run.id}", shapes.RunChange(state="stopped"), shapes.RunDetail)
            raise
        run = server.call("PATCH", f"runs/{run.id}", shapes.RunChange(state="finished"), shapes.RunDetail)
        self._say("\n".join(run_summary(run)))
        self.stdout.write(str(run.id))
        if not runner.reached:
            first = server.get(f"runs/{run.id}/cases", shapes.CaseList, limit=1).cases[0]
            raise Refusal(f"No case reached the agent. {one_line(first.reason)}")

    def _agent(self, options: dict[str, Any]) -> AgentCaller:
        if options["url"] is None:
            return CommandAgent(options["command"], options["timeout"])
        return UrlAgent(options["url"], options["header"], options["timeout"], as_json=not options["text"])

    def _say(self, text: str) -> None:
        self.stderr.write(text, style_func=str)
