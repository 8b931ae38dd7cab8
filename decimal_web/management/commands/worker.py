from typing import Any

from decimal_web import commands


class Command(commands.Command):
    help = "Run a worker and its scheduler alone, for production. Any number may run."
    example = "decimal-web worker"

    def handle(self, *args: Any, **options: Any) -> None:
        from decimal_web.processes.supervisor import supervise
        from decimal_web.processes.worker import load_worker

        program = load_worker()
        self.stdout.write("The worker is running (Ctrl+C stops it).")
        self.stdout.flush()
        supervise({"worker": program})
