"""The stated limits on input."""

MIB = 1024 * 1024

REQUEST_BYTES = 64 * MIB
VALUES_PER_REQUEST = 5_000_000  # Each takes up to 200 bytes once parsed, however few it took to send.
FILE_BYTES = 2048 * MIB
TRACES_PER_BATCH = 100_000
TRACE_BYTES = 16 * MIB
SPANS_PER_TRACE = 10_000
SCORES_PER_TRACE = 1_000
JSON_DEPTH = 200
NAME_LENGTH = 255
