from typing import Any

from django.conf import settings

from decimal_web.errors import Refusal
from decimal_web.processes.listening import ListeningCommand


class Command(ListeningCommand):
    help = "Run the web server alone, for production. Any number may run, beside at least one `decimal-web worker`."
    example = "decimal-web web --host 0.0.0.0"

    def handle(self, *args: Any, **options: Any) -> None:
        if settings.DATABASE_URL and not settings.SECRET_KEY_GIVEN:
            raise Refusal(
                "Set DECIMAL_SECRET_KEY, to the same value on every machine: `openssl rand -hex 32` makes one."
            )
        super().handle(*args, **options)
