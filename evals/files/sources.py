"""A file that is about to be imported: what it holds, and how it will be read."""

from collections.abc import Callable, Iterator
from typing import IO

import msgspec

from decimal_web.errors import Invalid
from evals.files.importing import Importer, ImportReport, LineError, batches_of, count_new_traces
from evals.files.judging import has_judges, judge_calls_for, judging
from evals.files.uploads import check_size
from evals.runs.importing import import_pipecat
from evals.runs.pipecat import is_pipecat_result
from traces.formats.files.columns import Column
from traces.formats.files.reader import Entry, ReadOptions, entries_of_file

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
        self.is_pipecat = is_pipecat_result(entries.first_value)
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
            return self._import_run(importer.workspace_id, importer.judge)
        for batch in self.batches():
            importer.store(batch)
            show_progress(self.percent_read)
        return importer.report

    def _import_run(self, workspace_id: int, judge: bool) -> ImportReport:
        with judging(workspace_id, judge):
            imported = import_pipecat(workspace_id, self._options.agent_name or "", self._file, file_name=self._name)
        return ImportReport(
            imported_count=imported.added,
            error_count=imported.error_count,
            errors=[LineError(error.line, error.detail) for error in imported.errors],
            run_url=imported.run.get_absolute_url(),
        )
