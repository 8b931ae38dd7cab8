import stat
from contextlib import closing
from uuid import uuid4
from zipfile import ZipFile

import pytest
from django.core.management import CommandError, call_command

from evals.operations.backup.archive import CONTENTS
from tests.support.load import Load, add_evaluators
from tests.support.server import Server
from tests.traces_for_tests import sent_trace

DIGESTS = "tests.support.inside.table_digests"
LAST_MIGRATION, MIGRATION_BEFORE = b"0012_alter_user_first_name_max_length", b"0011_update_proxy_permissions"


def test_a_backup_taken_under_load_moves_from_sqlite_to_the_database_under_test(new_server, tmp_path):
    backup = tmp_path / "backup.zip"
    with Server("sqlite") as source:
        add_evaluators(source)
        odd = sent_trace(user_input_preview="Où est le zèbre?", metadata={"huge": 2**70})
        source.client.post("traces", json=odd).raise_for_status()
        before = source.client.get(f"traces/{odd['id']}").json()["metadata"]
        with Load(source) as load:
            load.wait_for_more()
            earlier = set(load.acknowledged)
            source.cli("backup", backup)
        assert stat.S_IMODE(backup.stat().st_mode) == 0o600

    target = new_server()
    target.cli("restore", backup)
    with target:
        theirs = {"Authorization": f"Bearer {source.key}"}
        assert target.client.get(f"traces/{odd['id']}", headers=theirs).json()["metadata"] == before
        found = target.client.get("traces", params={"q": "zèbre"}).json()["traces"]
        assert [trace["id"] for trace in found] == [odd["id"]]
        with Load(target, seed=1) as more:
            more.wait_for_more()
        more.acknowledged += earlier
        more.check()


def rewritten(backup, entry, change):
    copy = backup.with_name(f"{uuid4()}.zip")
    with ZipFile(backup) as old, ZipFile(copy, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == entry else old.read(name))
    return copy


def test_every_row_comes_back_and_nothing_is_replaced_unasked(new_server, tmp_path):
    backup = tmp_path / "backup.zip"
    with closing(new_server()) as source, closing(Server("sqlite")) as target:
        source.call("tests.support.inside.load_some_samples")
        source.cli("backup", backup)
        rows = source.call(DIGESTS)
        # As an earlier release would have written it, with one migration still to come.
        older = rewritten(backup, CONTENTS, lambda text: text.replace(LAST_MIGRATION, MIGRATION_BEFORE))
        target.cli("restore", older)
        assert target.call(DIGESTS) == rows

        target.call("tests.support.inside.admit", True)
        changed = target.call(DIGESTS)
        damaged = rewritten(backup, "traces_body/0", lambda data: data[:100])
        assert "--replace" in target.cli("restore", backup, check=False).stderr
        assert "is damaged" in target.cli("restore", damaged, "--replace", check=False).stderr
        assert target.call(DIGESTS) == changed

        target.cli("restore", backup, "--replace")
        assert target.call(DIGESTS) == rows


@pytest.mark.parametrize("arguments", [("backup", "."), ("backup", "no/folder.zip"), ("restore", "nothing.zip")])
def test_a_wrong_path_is_refused(db, arguments):
    with pytest.raises(CommandError, match=r"exists already|There is no"):
        call_command(*arguments)
