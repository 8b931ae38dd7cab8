from contextlib import closing

from tests.support.inside import schema


def test_a_new_database_has_the_tables_that_the_migrations_make(db, new_server):
    with closing(new_server()) as install:
        install.cli("setup")
        assert install.call("tests.support.inside.schema") == schema()
        assert "No migrations to apply" in install.cli("migrate").stdout
