"""A run's figures, from one pass over its cases' narrow rows."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import starmap
from operator import attrgetter
from urllib.parse import urlencode

import msgspec
from django.db import connection
from django.template.defaultfilters import pluralize

from evals.runs.counts import FAILED, PASSED, RunCounts, pass_rate
from evals.runs.facts import OWN, CheckState, Facts, read_facts, read_grades
from evals.runs.kinds import failure_meaning, is_setup_failure, trouble_title
from evals.runs.models import Case, Run
from evals.runs.results import CaseOutcome
from evals.verdicts.terms import SOURCE_LABELS, State

WORST_FIRST = {FAILED: 0, CaseOutcome.ERRORED.value: 1, CaseOutcome.SKIPPED.value: 2, PASSED: 3}


class CaseRow(msgspec.Struct, gc=False):
    id: int
    key: int
    attempt: int
    outcome: str
    scoring: bool
    joined: bool | None
    facts: str
    grades: str

    @property
    def checks(self) -> tuple[CheckState, ...]:
        return read_facts(self.facts).checks + read_grades(self.grades)


class RunSummary(msgspec.Struct):
    """`turns` and `failures_by_kind` are those of scripted cases, and `endings` those of simulations."""

    cases: dict[str, int]
    turns: dict[str, int]
    failures_by_kind: dict[str, int]
    endings: dict[str, int]
    metric_failures_by_kind: dict[str, int]
    errors_by_kind: dict[str, int]


class RunCheck(msgspec.Struct):
    """Counts of cases. `source` is empty for the cases' own expectations and metrics."""

    name: str
    source: str
    passed: int = 0
    failed: int = 0
    unscored: int = 0

    @property
    def source_label(self) -> str:
        return "Expectation" if self.source == OWN else SOURCE_LABELS.get(self.source, self.source)

    @property
    def query_string(self) -> str:
        return urlencode({"check": self.name, "source": self.source})


class RunFailureGroup(msgspec.Struct):
    """`turn` counts from 1, and is 0 for no particular turn."""

    kind: str
    turn: int
    title: str
    explanation: str
    about_setup: bool
    cases: int

    @property
    def heading(self) -> str:
        """Such as "turn 2: missing tool call, 7 cases"."""
        return f"{trouble_title(self.kind, self.turn)}, {self.cases:,} case{pluralize(self.cases)}"


class RunFigures:
    def __init__(self, run: Run) -> None:
        self.run = run
        # Raw, because the ORM takes longer over a large run than all that is then done with it.
        with connection.cursor() as cursor:
            columns = ", ".join(f'"{name}"' for name in CaseRow.__struct_fields__)
            cursor.execute(f"SELECT {columns} FROM {Case._meta.db_table} WHERE run_id = %s", [run.id])
            self.rows = sorted(starmap(CaseRow, cursor.fetchall()), key=attrgetter("id"))

    @cached_property
    def counts(self) -> RunCounts:
        outcomes = Counter(row.outcome for row in self.rows)
        distinct = len(self._keys(PASSED) | self._keys(FAILED))
        cases = {str(outcome): outcomes[outcome] for outcome in CaseOutcome}
        return RunCounts(cases, pass_rate(cases[PASSED], cases[FAILED], distinct), sum(r.scoring for r in self.rows))

    @cached_property
    def summary(self) -> RunSummary:
        turns = dict.fromkeys(("passed", "failed", "not_run"), 0)
        for facts, cases in self._facts:
            for status, count in facts.turns:
                turns[status] += count * cases
        return RunSummary(
            cases=self.counts.cases,
            turns=turns,
            failures_by_kind=_tally((facts.failure_kinds, cases) for facts, cases in self._facts),
            endings=_tally(([facts.ending], cases) for facts, cases in self._facts),
            metric_failures_by_kind=_tally((facts.metric_failure_kinds, cases) for facts, cases in self._facts),
            errors_by_kind=_tally(([facts.error_kind], cases) for facts, cases in self._facts),
        )

    @cached_property
    def checks(self) -> list[RunCheck]:
        grades = [(read_grades(text), cases) for text, cases in Counter(row.grades for row in self.rows).items()]
        checks: dict[tuple[str, str], RunCheck] = {}
        for states, cases in [(facts.checks, cases) for facts, cases in self._facts] + grades:
            for name, source, state in states:
                check = checks.get((name, source)) or checks.setdefault((name, source), RunCheck(name, source))
                if state == State.PASSED:
                    check.passed += cases
                elif state == State.FAILED:
                    check.failed += cases
                else:
                    check.unscored += cases
        return sorted(checks.values(), key=lambda check: (-check.failed, check.name, check.source))

    @cached_property
    def failure_groups(self) -> list[RunFailureGroup]:
        groups: Counter[tuple[str, int]] = Counter()
        for facts, cases in self._facts:
            groups.update(dict.fromkeys(facts.groups, cases))
        return [
            RunFailureGroup(kind, max(0, turn + 1), *failure_meaning(kind), is_setup_failure(kind), cases)
            for (kind, turn), cases in sorted(groups.items(), key=lambda item: (-item[1], item[0][::-1]))
        ]

    @cached_property
    def flaky_keys(self) -> set[int]:
        """The cases that both passed and failed."""
        return self._keys(PASSED) & self._keys(FAILED)

    @cached_property
    def attempts(self) -> dict[int, list[CaseRow]]:
        """By case, in the order of their numbers: the order in which they ended can depend on how they went."""
        attempts: dict[int, list[CaseRow]] = {}
        for row in sorted(self.rows, key=attrgetter("attempt")):
            attempts.setdefault(row.key, []).append(row)
        return attempts

    @property
    def joined(self) -> int | None:
        """How many cases the agent's own spans have joined. None where that does not apply."""
        joined = [row.joined for row in self.rows if row.joined is not None]
        return sum(joined) if joined else None

    @cached_property
    def _facts(self) -> list[tuple[Facts, int]]:
        return [(read_facts(text), cases) for text, cases in Counter(row.facts for row in self.rows).items()]

    def _keys(self, outcome: str) -> set[int]:
        return {row.key for row in self.rows if row.outcome == outcome}


def cases_by_id(rows: Iterable[CaseRow]) -> dict[int, Case]:
    """The whole rows, for one page of a list."""
    return Case.objects.in_bulk([row.id for row in rows])


def _tally(kinds_and_cases: Iterable[tuple[Iterable[str], int]]) -> dict[str, int]:
    tally: Counter[str] = Counter()
    for kinds, cases in kinds_and_cases:
        for kind in filter(None, kinds):
            tally[kind] += cases
    return dict(tally.most_common())
