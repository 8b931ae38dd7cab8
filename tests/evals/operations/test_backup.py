import stat
from contextlib import closing
from zipfile import ZipFile

import pytest
from django.core.management import CommandError, call_command

from tests.support.load import Load, add_evaluators
from tests.support.server import Server
from tests.traces_for_tests import sent_trace

DIGESTS = "tests.support.inside.table_digests"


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
        found = target.client.get("traces", params={"search": "zèbre"}).json()["traces"]
        assert [trace["id"] for trace in found] == [odd["id"]]
        with Load(target, seed=1) as more:
            more.wait_for_more()
        more.acknowledged += earlier
        more.check()


def test_every_row_comes_back_and_nothing_is_replaced_unasked(new_server, tmp_path):
    backup, damaged = tmp_path / "backup.zip", tmp_path / "damaged.zip"
    with closing(new_server()) as source, closing(Server("sqlite")) as target:
        source.cli("demo")
        source.cli("backup", backup)
        target.cli("keys", "create", "--role", "admin")
        untouched = target.call(DIGESTS)
        with ZipFile(backup) as whole, ZipFile(damaged, "w") as copy:
            for name in whole.namelist():
                copy.writestr(name, whole.read(name)[: 100 if name == "traces_body/0" else None])

        assert "--replace" in target.cli("restore", backup, check=False).stderr
        assert "is damaged" in target.cli("restore", damaged, "--replace", check=False).stderr
        assert target.call(DIGESTS) == untouched

        target.cli("restore", backup, "--replace")
        assert target.call(DIGESTS) == source.call(DIGESTS)


@pytest.mark.parametrize("arguments", [("backup", "."), ("backup", "no/folder.zip"), ("restore", "nothing.zip")])
def test_a_wrong_path_is_refused(db, arguments):
    with pytest.raises(CommandError, match=r"exists already|There is no"):
        call_command(*arguments)
