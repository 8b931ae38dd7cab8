from typing import Any

from django.db import migrations

CREATE = {
    "sqlite": [
        "CREATE VIRTUAL TABLE trace_search USING fts5(words, content='', detail=none, columnsize=0, tokenize=ascii)",
        # Merge a quarter as often.
        "INSERT INTO trace_search (trace_search, rank) VALUES ('automerge', 16), ('crisismerge', 32)",
    ],
    "postgresql": [
        "CREATE TABLE trace_search "
        '(trace_id bigint PRIMARY KEY, start_us bigint NOT NULL, words text COLLATE "C" NOT NULL)',
        # The worker merges new entries. Under the default limit of 4 MB, ingest would, in a workspace's turn.
        "CREATE INDEX trace_search_words ON trace_search USING gin (string_to_array(trim(words), ' ')) "
        "WITH (gin_pending_list_limit = 32768)",
    ],
}


def create_index(apps: Any, editor: Any) -> None:
    for statement in CREATE[editor.connection.vendor]:
        editor.execute(statement)


def drop_index(apps: Any, editor: Any) -> None:
    editor.execute("DROP TABLE trace_search")


class Migration(migrations.Migration):
    dependencies = [("traces", "0001_initial")]
    operations = [migrations.RunPython(create_index, drop_index, hints={"new_database": True})]
