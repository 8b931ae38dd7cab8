"""Times `decimal-web import` and `export` on a large file of each format, and measures their peak memory.

python -m benchmarks.import_files --megabytes 1024
"""

import argparse
import csv
import json
import os
import time
from random import Random

from tests.support.server import Server

WORDS = [f"word{number}" for number in range(5_000)]


def rows(megabytes, row_bytes):
    random = Random(1)
    for number in range(megabytes * 2**20 // row_bytes):
        yield f"Where is order {number}?", " ".join(random.choices(WORDS, k=row_bytes // 9)), round(random.random(), 2)


def write_file(path, megabytes, row_bytes):
    with path.open("w") as file:
        if path.suffix == ".csv":
            writer = csv.writer(file)
            writer.writerow(["question", "answer", "accuracy"])
            writer.writerows(rows(megabytes, row_bytes))
            return
        opening, between, closing = ("[", ",", "]") if path.suffix == ".json" else ("", "\n", "\n")
        for number, (question, answer, score) in enumerate(rows(megabytes, row_bytes)):
            trace = {
                "user_input_preview": question,
                "final_output": answer,
                "eval_scores": [{"name": "accuracy", "score": score}],
            }
            file.write((between if number else opening) + json.dumps(trace))
        file.write(closing)


def measure(server, label, megabytes, *arguments):
    started = time.monotonic()
    _, status, usage = os.wait4(server.spawn(*arguments).pid, 0)
    assert status == 0, server.log()
    seconds, cpu = time.monotonic() - started, usage.ru_utime + usage.ru_stime
    print(
        f"{label:13} {megabytes:,} MB in {seconds:6.1f} s ({cpu:.1f} s of CPU), "
        f"peak memory {usage.ru_maxrss / 1024:.0f} MB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1024)
    parser.add_argument("--row-bytes", type=int, default=4_000)
    parser.add_argument("--formats", nargs="+", choices=["jsonl", "json", "csv"], default=["jsonl", "json", "csv"])
    parser.add_argument("--database", choices=["sqlite", "postgres"], default="sqlite")
    options = parser.parse_args()
    for suffix in options.formats:
        server = Server(options.database)
        try:
            write_file(path := server.folder / f"traces.{suffix}", options.megabytes, options.row_bytes)
            server.cli("export")  # Sets the database up, which is no part of the import.
            measure(server, f"import {suffix}", options.megabytes, "import", path, "--agent", "bench")
            if suffix != "json":
                measure(server, f"export {suffix}", options.megabytes, "export", "--output", path)
        finally:
            server.close()


if __name__ == "__main__":
    main()
