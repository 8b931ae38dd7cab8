import pytest
from django.db import connection

from decimal_web import storage
from decimal_web.storage.statements import FEW_ROWS

TEXTS = ["", "NULL", "null", "\\N", "\\x41", "%s $1", "'; --", '{"a",b}', "tab\tline\n\r\x01", " 订单 🙂 "]
BYTES = [None, b"", bytes(range(256)), memoryview(b"\\x00"), bytearray(b"null")]


@pytest.mark.parametrize("count", [1, FEW_ROWS, FEW_ROWS + 1, 600])
def test_values_come_back_as_they_went_in_however_many_rows_there_are(db, count):
    with connection.cursor() as cursor:
        binary = connection.data_types["BinaryField"]
        cursor.execute(f"CREATE TABLE mixed (number bigint, share double precision, words text, data {binary})")
    rows = [(2**62 + n, n / 7, TEXTS[n % len(TEXTS)], BYTES[n % len(BYTES)]) for n in range(count)]
    storage.insert_into("mixed", ("number", "share", "words", "data"), rows)
    select = "SELECT number, share, words, data FROM mixed WHERE"
    assert sorted(storage.fetch_among(f"{select} number", [], [row[0] for row in rows])) == rows
    for text in TEXTS:
        assert sorted(storage.fetch_among(f"{select} words", [], [text])) == [row for row in rows if row[2] == text]
