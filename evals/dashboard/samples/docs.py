"""Answers questions from a product's documentation. A nightly job pushes faithfulness scores for some answers."""

from evals.dashboard.samples.script import Episode, SampleAgent, Turn
from traces.record import Message

NAME = "docs-assistant"
PROMPT = "Answer from the documentation below, and link to the page that you used. If it does not say, say so."
SITE = "https://docs.example.com"
# The page, ways to ask, the fact, its true figure, and one that a model might make up.
TOPICS = (
    (
        "limits",
        ("What is the API rate limit?", "Why do I keep getting throttled?"),
        "The API allows {} requests a minute for each key.",
        600,
        1000,
    ),
    (
        "backups",
        ("How long are backups kept?", "Can I restore last month's data?"),
        "Backups are kept for {} days.",
        35,
        90,
    ),
    (
        "uploads",
        ("How large can an upload be?", "My video upload fails. Is there a size limit?"),
        "An upload can be up to {} MB.",
        250,
        500,
    ),
    (
        "webhooks",
        ("Are failed webhooks retried?", "What happens if my endpoint is down?"),
        "A failed webhook is retried for {} hours.",
        72,
        24,
    ),
    (
        "sessions",
        ("When does a session expire?", "Why was I signed out overnight?"),
        "A session ends after {} minutes without activity.",
        480,
        45,
    ),
    (
        "trial",
        ("How long is the free trial?", "Wie lange läuft die Testphase?"),
        "The trial lasts {} days and needs no card.",
        21,
        14,
    ),
)
EVERYDAY = {"made_up_figure": 5, "made_up_link": 3, "crash": 1}


def play(episode: Episode) -> None:
    topics = episode.random.sample(TOPICS, 3)
    page, questions, fact, figure, made_up = topics[0]
    turn = Turn(episode, NAME, "claude-haiku-4-5", [Message("system", PROMPT)], episode.random.choice(questions))
    turn.retrieve([f"{SITE}/{other}\n{text.format(true)}" for other, _, text, true, _ in topics])
    if episode.mishap == "crash":
        turn.crash("OverloadedError: 529 Overloaded")
        return
    stated = made_up if episode.mishap == "made_up_figure" else figure
    link = f"{SITE}/guides/{page}-faq" if episode.mishap == "made_up_link" else f"{SITE}/{page}"
    trace = turn.answer(f"{fact.format(stated)} You can read more at {link}.")
    if episode.random.random() < 0.4:
        faithful = stated == figure
        reason = (
            "Every claim is in the retrieved text." if faithful else f"The page says {figure}, and the answer {stated}."
        )
        episode.push(trace, "faithfulness", faithful, reason, source="nightly-evals", category="rag")


AGENT = SampleAgent(
    NAME,
    episodes=800,
    play=play,
    versions={"1.8.0": (0, EVERYDAY), "1.9.0": (0.6, EVERYDAY)},
    evaluators={"completion": {}, "grounded_values": {}},
)
