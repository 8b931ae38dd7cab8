"""Drafts e-mails. It has no evaluator: its verdicts come from scores that the team's own tool pushes."""

from evals.dashboard.samples.script import Episode, SampleAgent, Turn
from traces.record import Message

NAME = "email-drafter"
PROMPT = "Draft a short, friendly e-mail for the account manager to send. Make no promises about price."
DRAFTS = (
    (
        "Follow up with a trial user who has gone quiet",
        "I saw that you set up a project, and wondered how it is going.",
    ),
    (
        "Remind a customer that their plan renews soon",
        "Your plan renews next month, so this is a good time to review it.",
    ),
    (
        "Thank a customer for their feedback on exports",
        "Thank you for your notes on exports. The team has read them all.",
    ),
    ("Invite an admin to the product webinar", "We are showing the new reports next week, and would love to see you."),
)


def play(episode: Episode) -> None:
    request, opening = episode.random.choice(DRAFTS)
    pushy = episode.mishap == "pushy"
    closing = "Reply TODAY, or you will lose your discount!" if pushy else "Would a short call be useful?"
    turn = Turn(episode, NAME, "gpt-4o", [Message("system", PROMPT)], request)
    trace = turn.answer(f"Hello,\n\n{opening} {closing}\n\nBest wishes,\nThe accounts team")
    if pushy or episode.random.random() < 0.8:
        reason = "The closing line pressures the reader." if pushy else "Friendly, and to the point."
        episode.push(trace, "tone", not pushy, reason, source="style-checker")


AGENT = SampleAgent(NAME, episodes=200, play=play, versions={"1.0.3": (0, {"pushy": 8})}, evaluators={})
