from collections.abc import Callable

from decimal_web.processes.listening import ListeningCommand


class Command(ListeningCommand):
    help = "Run the web server, the worker and its scheduler. It migrates the database first."
    example = "decimal-web serve --port 8080"

    def other_programs(self) -> dict[str, Callable[[], None]]:
        from decimal_web.processes.worker import load_worker

        return {"worker": load_worker()}
