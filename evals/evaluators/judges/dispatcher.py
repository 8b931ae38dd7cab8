"""Keeps up to DECIMAL_JUDGE_CONCURRENCY judge calls under way.

One worker at a time holds the lease on the provider, so the limit holds however many there are. If it dies, another
takes over when the lease ends, and makes the calls that were under way again. Only the calls themselves run in threads.
"""

import threading
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from uuid import uuid4

from django.conf import settings
from django.db import transaction
from django.db.models import Q

from decimal_web.accounts.models import Workspace
from decimal_web.clock import SECOND, now_us
from evals.evaluators.judges.attempts import Attempt, attempt
from evals.evaluators.judges.calls import Call, calls_for_questions, calls_for_traces, due_questions, record_attempts
from evals.evaluators.judges.config import JudgeConfig, judge_config, require_judge
from evals.evaluators.judges.standing import adopt_settings, note_attempts
from evals.evaluators.models import Lane, Provider, Question
from evals.evaluators.queue import workspaces_with_work
from evals.evaluators.results import Debt

LEASE = 8 * SECOND
RENEW_AFTER = 2 * SECOND
POLL_SECONDS = 0.05
LANES = (Lane.JUDGE, Lane.JUDGE_EXISTING)


class Dispatcher:
    def __init__(self) -> None:
        self._name = uuid4().hex
        self._under_way: dict[Future[Attempt], Call] = {}
        self._finished: dict[Future[Attempt], Call] = {}  # In this step, and not yet recorded.
        self._last_served = 0
        self._config: JudgeConfig | None = None

    def step(self) -> bool:
        provider = self._provider()
        if not self._under_way and not _anything_due(provider):
            self._give_up_lease(provider)
            return False
        holds_lease = self._take_lease(provider)
        self._finished = {future: self._under_way.pop(future) for future in list(self._under_way) if future.done()}
        try:
            note_attempts(provider, [future.result() for future in self._finished])
            # Their slots are filled first, so that none stands idle while scores are written.
            moved = holds_lease and self._start_calls(provider)
        finally:
            self._record_finished()
        if self._under_way and not (moved and self._free_slots()):
            wait(self._under_way, POLL_SECONDS, FIRST_COMPLETED)
        return holds_lease or bool(self._under_way)

    def _provider(self) -> Provider:
        """A worker brings its settings once, so that two with different ones do not overrule each other for ever."""
        provider, config = Provider.objects.first(), judge_config()
        if provider is None or config != self._config:
            provider, self._config = adopt_settings(config), config
        return provider

    def _take_lease(self, provider: Provider) -> bool:
        now = now_us()
        if provider.worker == self._name and provider.lease_us > now + LEASE - RENEW_AFTER:
            return True
        with transaction.atomic():
            free = Provider.objects.filter(Q(worker=self._name) | Q(lease_us__lte=now))
            return free.update(worker=self._name, lease_us=now_us() + LEASE) > 0

    def _give_up_lease(self, provider: Provider) -> None:
        if provider.worker == self._name:
            with transaction.atomic():
                Provider.objects.filter(worker=self._name).update(worker="", lease_us=0)

    def _free_slots(self) -> int:
        return max(0, max(1, int(settings.JUDGE_CONCURRENCY)) - len(self._under_way))

    def _slots_for_traces(self, provider: Provider) -> int:
        if provider.resume_us > now_us():
            return 0
        return int(not self._under_way) if provider.paused else self._free_slots()

    def _ids_under_way(self, kind: type[Debt | Question]) -> list[int]:
        calls = (*self._under_way.values(), *self._finished.values())
        return [call.owner.id for call in calls if isinstance(call.owner, kind)]

    def _start_calls(self, provider: Provider) -> bool:
        """Questions first, then arriving traces, then existing ones. Returns whether any work was taken."""
        if not self._free_slots():
            return False
        questions = due_questions(self._free_slots(), self._ids_under_way(Question))
        if questions:
            self._start(calls_for_questions(questions))
        moved = bool(questions)
        if not self._slots_for_traces(provider):
            return moved
        for lane in LANES:
            # Workspaces share the free slots, and the one that was served last goes to the back.
            waiting = sorted(workspaces_with_work(lane), key=lambda key: key <= self._last_served)
            for position, workspace_id in enumerate(waiting):
                share = max(1, self._slots_for_traces(provider) // (len(waiting) - position))
                calls, settled = calls_for_traces(workspace_id, lane, share, self._ids_under_way(Debt))
                self._start(calls)
                if calls or settled:
                    moved, self._last_served = True, workspace_id
                if not self._slots_for_traces(provider):
                    return moved
        return moved

    def _start(self, calls: Sequence[Call]) -> None:
        for call in calls:
            future: Future[Attempt] = Future()
            self._under_way[future] = call
            # Not a pool, whose threads would keep a stopping worker waiting for the provider.
            threading.Thread(target=_make_call, args=(call, future), daemon=True).start()

    def _record_finished(self) -> None:
        by_workspace = defaultdict(list)
        for future, call in self._finished.items():
            by_workspace[call.workspace_id].append((call, future.result()))
        for workspace_id in list(Workspace.objects.filter(id__in=by_workspace).values_list("id", flat=True)):
            record_attempts(workspace_id, by_workspace[workspace_id])


def _make_call(call: Call, future: Future[Attempt]) -> None:
    future.set_result(attempt(require_judge(), call.prompt))


def _anything_due(provider: Provider) -> bool:
    may_send_traces = provider.resume_us <= now_us()
    return bool(due_questions(1)) or (may_send_traces and any(workspaces_with_work(lane) for lane in LANES))
