"""A file that is about to be imported: what it holds, and how it will be read."""

from collections.abc import Callable, Iterator
from typing import IO, Any

import msgspec

from decimal_web.errors import Forbidden, Invalid
from evals.files.importing import Importer, ImportReport, LineError, batches_of, count_new_traces
from evals.files.judging import has_judges, judge_calls_for, judging
from evals.files.uploads import check_size
from evals.runs.importing import import_pipecat
from evals.runs.pipecat import is_pipecat_result
from traces.formats.files.columns import TEXT_KEYS, Column
from traces.formats.files.reader import Entry, ReadOptions, entries_of_file
from traces.formats.files.tables import column_key

KINDS = {
    "client": "traces in the decimalai client's format",
    "export": "an export from Decimal Web",
    "otlp": "OpenTelemetry spans",
    "table": "a table with a trace in each row",
    "pipecat": "Pipecat results, which become a run",
}


class ImportPreview(msgspec.Struct):
    kind: str  # client, export, otlp, table or pipecat
    columns: list[Column] = []
    notes: list[str] = []  # What was assumed.
    problem: str = ""  # What must be settled first.

    @property
    def description(self) -> str:
        return KINDS[self.kind]


class Source:
    def __init__(self, file: IO[bytes], name: str, options: ReadOptions) -> None:
        self._file, self._name, self._options = file, name, options
        self._size = file.seek(0, 2)
        check_size(self._size)
        entries = entries_of_file(file, options)
        first: Any = entries.first_value
        # Another harness's results may have a `scenario` and `passed` too. Pipecat's have no input or output.
        self.is_pipecat = is_pipecat_result(first) and TEXT_KEYS.isdisjoint(map(column_key, first))
        if self.is_pipecat:
            problem = "" if options.agent_name else "Pipecat results name no agent. Say which agent they are of."
            self.preview = ImportPreview("pipecat", problem=problem)
        elif layout := entries.layout:
            self.preview = ImportPreview(entries.kind, layout.columns, layout.notes, layout.problem)
        else:
            self.preview = ImportPreview(entries.kind)

    def require_no_problem(self) -> None:
        if self.preview.problem:
            raise Invalid(self.preview.problem)

    def batches(self) -> Iterator[list[Entry]]:
        """From the start, and the same ones each time."""
        return batches_of(entries_of_file(self._file, self._options))

    @property
    def percent_read(self) -> int:
        return min(99, 100 * self._file.tell() // max(1, self._size))

    def may_be_judged(self, workspace_id: int) -> bool:
        return not self.is_pipecat and has_judges(workspace_id)

    def judge_calls(self, workspace_id: int) -> int:
        by_agent: dict[str, int] = {}
        for batch in self.batches() if self.may_be_judged(workspace_id) else ():
            count_new_traces(workspace_id, batch, by_agent)
        return judge_calls_for(workspace_id, by_agent)

    def import_all(
        self, importer: Importer, show_progress: Callable[[int], None] = lambda percent: None
    ) -> ImportReport:
        self.require_no_problem()
        if self.is_pipecat:
            return self._import_run(importer)
        for batch in self.batches():
            importer.store(batch)
            show_progress(self.percent_read)
        return importer.report

    def _import_run(self, importer: Importer) -> ImportReport:
        if not importer.may_write:
            raise Forbidden("Pipecat results become a run, which needs the role editor or admin.")
        agent_name = self._options.agent_name or ""
        with judging(importer.workspace_id, importer.judge):
            imported = import_pipecat(importer.workspace_id, agent_name, self._file, file_name=self._name)
        return ImportReport(
            imported_count=imported.added,
            duplicate_count=imported.run.cases.count() - imported.added,
            error_count=imported.error_count,
            errors=[LineError(error.line, error.detail) for error in imported.errors],
            run_url=imported.run.get_absolute_url(),
        )
