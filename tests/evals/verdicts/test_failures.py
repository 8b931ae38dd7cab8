import pytest

from evals.verdicts.failures import masked


@pytest.mark.parametrize(
    ("reason", "cause"),
    [
        ("Order ORD-12345 was not found after 2.5s.", "Order # was not found after #"),
        ("No row 3f2b8c1e-9a7d-4e55-b0c1-77aa01d2e9f0 for a@example.com", "No row # for #"),
        ("GET https://example.com/a?b=c failed at 2026-01-02T10:00:07Z", "GET # failed at #"),
        ('search({"q":"shoes (red)"}) was called 12 times.', "search(#) was called # times"),
        ("s3_upload failed: timeout (1 of 3 tool calls failed).", "s3_upload failed: timeout (#)"),
        ("Not given: $1,200.50, -7, 15% and more.", "Not given: #"),
        ("KeyError: 'price'", "KeyError: 'price'"),
        ("No city 'New York'; it isn't known", "No city #; it isn't known"),
        ("It is not JSON. It begins “Sure”.", "It is not JSON"),
        ("", ""),
    ],
)
def test_masks_what_differs_between_traces(reason, cause):
    assert masked(reason) == cause
