"""The search index over inputs, outputs and error messages: FTS5 on SQLite, and GIN on PostgreSQL."""

from collections.abc import Sequence
from functools import cached_property

from django.db import connection
from django.db.models import QuerySet

from decimal_web.clock import SECOND
from decimal_web.storage import on_postgres
from traces import record
from traces.models import Trace
from traces.rows import Position, in_list_order
from traces.words import words_of

Entry = tuple[Trace, str]

# On SQLite an entry's key is its trace's start in seconds, then its id. The index then gives matches newest first,
# and a page of a common word costs no more than a page of a rare one.
_ID_BITS, _LAST_KEY = 30, 2**63 - 1
_MATCHES = "trace_search MATCH %s AND trace_search.rowid >= %s AND trace_search.rowid < %s"
# On PostgreSQL up to this many matches are fetched and sorted. More are common enough to meet by walking the list.
_FEW_MATCHES = 10_000


def searchable_text(trace: record.Trace) -> str:
    errors = [call.error for call in trace.tool_calls if call.error]
    return " ".join(words_of(" ".join([trace.input, trace.output, trace.error, *errors])))


def add_entries(entries: Sequence[Entry]) -> None:
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if not on_postgres():
            cursor.executemany("INSERT INTO trace_search (rowid, words) VALUES (%s, %s)", _keyed(entries))
            return
        with cursor.copy("COPY trace_search (trace_id, words) FROM STDIN") as copy:
            for row, words in entries:
                copy.write_row((row.id, '{"' + _with_owners(row, words).replace(" ", '","') + '"}'))


def remove_entries(entries: Sequence[Entry]) -> None:
    """Each row must be as it was when its entry was added."""
    with connection.cursor() as cursor:
        if on_postgres():
            cursor.execute("DELETE FROM trace_search WHERE trace_id = ANY(%s)", [[row.id for row, _ in entries]])
        else:
            sql = "INSERT INTO trace_search (trace_search, rowid, words) VALUES ('delete', %s, %s)"
            cursor.executemany(sql, _keyed(entries))


def clear_index() -> None:
    with connection.cursor() as cursor:
        on_sqlite = "INSERT INTO trace_search (trace_search) VALUES ('delete-all')"
        cursor.execute("TRUNCATE trace_search" if on_postgres() else on_sqlite)


class Search:
    """The traces of a workspace, or of one of its agents, that hold every word of a query."""

    def __init__(self, query: str, workspace_id: int, agent_id: int | None) -> None:
        self._words, self._workspace_id = words_of(query), workspace_id
        self._owner = {"workspace_id": workspace_id} if agent_id is None else {"agent_id": agent_id}
        self._terms = [*self._words, f"§w{workspace_id}" if agent_id is None else f"§a{agent_id}"]

    def within(self, traces: QuerySet[Trace], since_us: int | None, until_us: int | None) -> QuerySet[Trace]:
        """`traces` must name no workspace or agent, so that the planner has no index to prefer to this one."""
        if not self._words:
            return traces.none()
        if not on_postgres():
            where = [_MATCHES, f"traces_trace.id = trace_search.rowid & {2**_ID_BITS - 1}"]
            return traces.extra(tables=["trace_search"], where=where, params=self._match(since_us, until_us))
        if len(self._some_matches) <= _FEW_MATCHES:
            ids = "{" + ",".join(map(str, self._some_matches)) + "}"
            return traces.extra(where=["traces_trace.id = ANY(%s::bigint[])"], params=[ids])
        holds = "traces_trace.id IN (SELECT trace_id FROM trace_search WHERE words @> %s::text[])"
        return traces.filter(**self._owner).extra(where=[holds], params=[self._terms])

    def count(self, since_us: int | None, until_us: int | None, most: int) -> int | None:
        """Up to `most`, from the index alone. None where it cannot tell."""
        if not self._words:
            return 0
        if on_postgres():
            return min(len(self._some_matches), most) if since_us is None and until_us is None else None
        if (since_us or 0) % SECOND or (until_us or 0) % SECOND:
            return None
        with connection.cursor() as cursor:
            matches = f"SELECT 1 FROM trace_search WHERE {_MATCHES} LIMIT %s"
            cursor.execute(f"SELECT count(*) FROM ({matches})", [*self._match(since_us, until_us), most])
            return int(cursor.fetchone()[0])

    def sifted_for_unusual(self, traces: QuerySet[Trace]) -> QuerySet[Trace]:
        """For a common word among unusual traces: SQLite then reads the rows of those alone."""
        if on_postgres():
            return traces
        agents = "SELECT id FROM agents_agent WHERE workspace_id = %s"
        unusual = f"SELECT id FROM traces_trace WHERE is_unusual AND agent_id IN ({agents})"
        return traces.extra(
            where=[f"trace_search.rowid & {2**_ID_BITS - 1} IN ({unusual})"], params=[self._workspace_id]
        )

    def in_order(self, traces: QuerySet[Trace], after: Position | None, *, older: bool) -> QuerySet[Trace]:
        if on_postgres() or not self._words:
            return in_list_order(traces, after, older=older)
        if after:
            traces = traces.extra(where=[f"trace_search.rowid {'<' if older else '>'} %s"], params=[_key(*after)])
        return traces.extra(order_by=["-trace_search.rowid" if older else "trace_search.rowid"])

    def _match(self, since_us: int | None, until_us: int | None) -> list[str | int]:
        end = _LAST_KEY if until_us is None else _key(until_us + SECOND - 1, 0)
        return [" ".join(f'"{term}"' for term in self._terms), _key(since_us or 0, 0), end]

    @cached_property
    def _some_matches(self) -> list[int]:
        # Under a plain LIMIT the planner hopes for early matches, and reads the whole table for a word that has none.
        found = "WITH found AS MATERIALIZED (SELECT trace_id FROM trace_search WHERE words @> %s::text[])"
        with connection.cursor() as cursor:
            cursor.execute(f"{found} SELECT ARRAY(SELECT trace_id FROM found LIMIT {_FEW_MATCHES + 1})", [self._terms])
            return list(cursor.fetchone()[0])


def _with_owners(row: Trace, words: str) -> str:
    """No text gives a word with a section sign."""
    return f"§w{row.workspace_id} §a{row.agent_id} {words}"


def _key(start_us: int, trace_id: int) -> int:
    return min(max(start_us // SECOND, 0) << _ID_BITS | trace_id, _LAST_KEY)


def _keyed(entries: Sequence[Entry]) -> list[tuple[int, str]]:
    """Sorted, because FTS5 writes a new segment whenever a key is lower than the last."""
    return sorted((_key(row.start_us, row.id), _with_owners(row, words)) for row, words in entries)
