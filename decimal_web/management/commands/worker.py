from typing import Any

from django.core.management import CommandParser

from decimal_web import commands
from decimal_web.errors import Refusal
from decimal_web.processes.pulse import has_pulse


class Command(commands.Command):
    help = "Run a worker and its scheduler alone, for production. Any number may run."
    example = "decimal-web worker"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--check", action="store_true", help="only report whether this machine's worker is working")

    def handle(self, *args: Any, **options: Any) -> None:
        if not options["check"]:
            self._work()
        elif not has_pulse():
            raise Refusal("No worker on this machine has finished a task in the last minute.")

    def _work(self) -> None:
        from decimal_web.processes.supervisor import supervise
        from decimal_web.processes.worker import load_worker

        program = load_worker()
        self.stdout.write("The worker is running (Ctrl+C stops it).")
        self.stdout.flush()
        supervise({"worker": program})
