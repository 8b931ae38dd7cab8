import pytest

from decimal_web.accounts.models import Workspace
from tests.conftest import Api
from tests.traces_for_tests import send

TEXTS = {
    "order": "Order A-1042 (ref #77310) shipped to Zürich. Write to help@example.com.",
    "other": "A parcel numbered 1042 is AND remains lost",
    "chinese": "我的订单已经发货了吗",
    "japanese": "返金をお願いします。ガイドを読みました",
    "russian": "Где мой ЗАКАЗ?",
    "hindi": "मेरा ऑर्डर कहाँ है",
}


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("A-1042", {"order"}),
        ("a1042", {"order"}),
        ("1042", {"order", "other"}),
        ("#77310", {"order"}),
        ("zurich", {"order"}),
        ("ZÜRICH shipped", {"order"}),
        ("help@example.com", {"order"}),
        ("zurich lost", set()),
        ("订单", {"chinese"}),
        ("单订", set()),
        ("货", {"chinese"}),
        ("返金", {"japanese"}),
        ("ｶﾞｲﾄﾞ", {"japanese"}),
        ("заказ", {"russian"}),
        ("ऑर्डर", {"hindi"}),
        ("AND", {"other"}),
        ("lost OR shipped", set()),
        ('"lost* -( ^', {"other"}),
        ("'); %s {null} \\", set()),
        ("***", set()),
    ],
)
def test_search(api, query, found):
    send(Api(Workspace.objects.create(slug="other")), user_input_preview=" ".join(TEXTS.values()))
    for name, text in TEXTS.items():
        send(api, agent_name=name, user_input_preview=text, final_output_preview="")
    reply = api.get("traces", {"q": query}).json()
    assert ({trace["agent_name"] for trace in reply["traces"]}, reply["total"]) == (found, len(found))


def test_search_reads_the_whole_output_and_errors_and_joins_other_filters(api):
    send(api, final_output="padding " * 9000 + "needle", final_output_preview=None, scores={"a": 1})
    send(api, status="error", error_message="TimeoutError: needle", agent_name="billing")
    counts = [
        api.get("traces", {"q": "needle", **more}).json()["total"]
        for more in ({}, {"verdict": "pass"}, {"agent_name": "billing"}, {"until": "2020-01-01T00:00:00Z"})
    ]
    assert counts == [2, 1, 1, 0]
