"""Writes briefs, and hands the searching to a sub-agent that now and then goes round in circles."""

from evals.dashboard.samples.script import Episode, SampleAgent, Turn
from traces.record import Message

NAME = "research-agent"
SEARCHER = "web-searcher"
PROMPT = "Research the question, then write a brief with the sections Summary and Sources. Delegate all searching."
SEARCHER_PROMPT = "Search the web, read the best result, and report what it says with its address."
# The question, the search, and what it finds.
TOPICS = (
    (
        "Should we move our job queue to PostgreSQL?",
        "postgres job queue",
        "It removes a service, and suits modest loads.",
    ),
    (
        "What do buyers ask for in security reviews?",
        "vendor security review",
        "Single sign-on and audit logs come first.",
    ),
    (
        "Is usage-based pricing right for our API?",
        "usage based pricing",
        "It eases the start, but makes bills hard to plan.",
    ),
    (
        "How do other teams run on-call?",
        "on-call rotation practice",
        "Weekly turns with a written handover are common.",
    ),
    ("Would passkeys cut our support load?", "passkey rollout", "Password resets fall, but recovery needs care."),
)
EVERYDAY = {"loop": 4, "no_sources": 5, "blocked": 3, "overflow": 2}


def play(episode: Episode) -> None:
    question, query, finding = episode.random.choice(TOPICS)
    link = f"https://example.org/articles/{query.replace(' ', '-')}"
    turn = Turn(episode, NAME, "claude-sonnet-4-5", [Message("system", PROMPT)], question)
    request = turn.ask_for("delegate_search", {"query": query})

    searcher = Turn(episode, SEARCHER, "gpt-4o-mini", [Message("system", SEARCHER_PROMPT)], query)
    searcher.trace.parent_id = turn.trace.id
    for _ in range(episode.random.randint(5, 8) if episode.mishap == "loop" else 1):
        searcher.use("web_search", {"query": query}, [{"url": link, "snippet": finding}])
    if episode.mishap == "blocked":
        searcher.use("fetch_page", {"url": link}, error="HTTPError: 403 Forbidden")
    else:
        searcher.use(
            "fetch_page", {"url": link}, f"{finding} The article goes on to compare several teams' experience."
        )
    turn.run(request, searcher.answer(f"{finding} ({link})").output)

    if episode.mishap == "overflow":
        turn.crash("BadRequestError: the prompt is longer than the model's context window")
        return
    sources = "" if episode.mishap == "no_sources" else f"\n\n## Sources\n- {link}"
    turn.answer(f"## Summary\n{finding} A small trial would show whether that holds for us.{sources}")


AGENT = SampleAgent(
    NAME,
    episodes=300,
    play=play,
    versions={"0.7.2": (0, EVERYDAY)},
    evaluators={
        "completion": {},
        "skill_output_check": {"required_sections": ["Summary", "Sources"]},
        "secret_leak": {},
        "budget": {},
    },
)
SEARCHER_EVALUATORS: dict[str, dict[str, object]] = {"tool_loop": {}, "tool_errors": {}}
