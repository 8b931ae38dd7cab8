"""Keeps the provider's row up to date: whether it answers, and when it may next be sent a trace."""

from collections.abc import Sequence

from django.db import transaction

from decimal_web.clock import SECOND, now_us
from evals.evaluators.judges.attempts import Attempt, Trouble
from evals.evaluators.judges.config import JudgeConfig
from evals.evaluators.models import Provider
from evals.evaluators.versions import note_new_model
from evals.verdicts.terms import State

PAUSE = 60 * SECOND  # After it, one call finds out whether the trouble is over.
# Every workspace is shown the last error, and a refusal may quote the trace that was refused.
ABOUT_ONE_TRACE = "Its last calls were refused, or their replies could not be read. Each trace's page has the cause."
_HEALTH = ("paused", "resume_us", "failures_in_a_row", "last_error")


def adopt_settings(config: JudgeConfig | None) -> Provider:
    """Trouble under other settings is forgotten, so a restart with the right key resumes judging at once."""
    with transaction.atomic():
        provider = Provider.objects.select_for_update().get_or_create(id=1)[0]
        if config and config.fingerprint != provider.fingerprint:
            if provider.model not in ("", config.model):
                note_new_model(config.model)
            provider.model, provider.fingerprint = config.model, config.fingerprint
            provider.paused, provider.resume_us, provider.failures_in_a_row, provider.last_error = False, 0, 0, ""
            provider.save()
    return provider


def note_attempts(provider: Provider, attempts: Sequence[Attempt]) -> None:
    before = [getattr(provider, field) for field in _HEALTH]
    for each in attempts:
        if each.result.exchange and provider.paused:
            provider.paused, provider.resume_us = False, 0
        if each.result.state != State.ERROR:
            provider.failures_in_a_row, provider.last_error = 0, ""
            continue
        provider.failures_in_a_row += 1
        provider.last_error = each.result.reason if each.trouble else ABOUT_ONE_TRACE
        if each.trouble is Trouble.SETTINGS:
            provider.paused, provider.resume_us = True, now_us() + PAUSE
        elif each.trouble is Trouble.RATE_LIMIT:
            provider.resume_us = max(provider.resume_us, now_us() + round(each.seconds_to_wait(0) * SECOND))
    if before != [getattr(provider, field) for field in _HEALTH]:
        with transaction.atomic():
            provider.save(update_fields=_HEALTH)
