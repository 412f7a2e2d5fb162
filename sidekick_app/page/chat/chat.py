"""The conversation: what a tab polls for, and the buttons on its cards."""

import time
from typing import Any

from sidekick_app.open_conversations import sidekick_for
from sidekick_app.page.approval import approval_card
from sidekick_app.page.chat import transcript
from sidekick_app.page.component import part
from sidekick_app.page.jobs.jobs import ledger
from sidekick_app.page.rendering import render
from sidekick_core.conversation.listing import conversation_title
from sidekick_core.documents.pictures import encoded_picture
from sidekick_core.workspace.sandbox import Sandbox

KEEP_AS_A_SKILL = "Keep how you did this as a skill, with code if code can do it. Do not do the job again."
EXAMPLES = [
    (
        "plane",
        "Find a flight",
        "Find the best round trip from New York to London next month, for a week. Price first, at most one stop. "
        "Write the top three to flights.md.",
        "flights.md lists three options with airline, times, stops and price\nThe cheapest comes first",
    ),
    (
        "search",
        "Compare before buying",
        "Compare three well-reviewed pairs of noise-cancelling headphones under $300, and recommend one.",
        "A table with price, weight and battery life\nEach price has a link to its source",
    ),
    (
        "chart",
        "Add up my spending",
        "Total the bank export that I attach by category, and draw a chart of it.",
        "spending.xlsx has a total for each category\nA bar chart shows the totals",
    ),
    (
        "file",
        "Write a cover letter",
        "Write a cover letter from the CV that I attach, for the job at this address: ",
        "letter.docx is under 300 words\nIt claims nothing that is not in the CV",
    ),
]


def build() -> None:
    part(
        "chat",
        render("frame", "chat", EXAMPLES),
        [poll, decide, check_edit, carry_on, keep_skill, picture, ledger],
        shared="prose jobs",
    )


def poll(asked: dict[str, Any]) -> dict[str, Any]:
    """What has changed since the tab's `seen`, which is what the last answer gave it."""
    if (title := conversation_title(asked["conversation"])) is None:
        return {"gone": True}
    sidekick, seen = sidekick_for(asked["conversation"]), asked.get("seen") or {}
    status, view = sidekick.status, sidekick.view
    passing = f"{len(sidekick.draft)} {sidekick.activity}"
    now = {"cursor": view.cursor, "status": status, "title": sidekick.reveal(title), "passing": passing}
    if now.items() <= seen.items():
        return {}
    answer: dict[str, Any] = {"seen": seen | now, **transcript.passing(sidekick, status)}
    if (now["cursor"], status) != (seen.get("cursor"), seen.get("status")):
        turns = transcript.changed_turns(sidekick, status, transcript.Seen(seen.get("cursor", 0), seen.get("turns", 0)))
        answer["seen"]["turns"] = turns[-1]["index"] + 1
        answer |= {"turns": turns, "plan": transcript.plan(sidekick, status)}
    return answer


async def decide(asked: dict[str, Any]) -> dict[str, str]:
    sidekick = sidekick_for(asked["conversation"])
    for action in sidekick.pending:
        if action["id"] == asked["action"]:
            decision = approval_card.decision(action, asked["approved"], asked["edits"], asked["reason"])
            decision |= {"remember": asked.get("remember"), "leave_out": asked.get("leave_out")}
            if await sidekick.decide(action["id"], decision):
                for other in asked.get("also", []):  # one that no longer waits shows its fate among the steps
                    await sidekick.decide(other, {"type": "approve"})
                return {}
    return {"late": approval_card.why_too_late(sidekick, asked["action"])}


async def check_edit(asked: dict[str, Any]) -> dict[str, str]:
    sidekick = sidekick_for(asked["conversation"])
    for action in sidekick.pending:
        if action["id"] == asked["action"]:
            edited = await sidekick.check_edit(action["id"], approval_card.decision(action, True, asked["edits"], ""))
            return approval_card.changing_parts(edited or action["approval"])
    return {}


async def carry_on(asked: dict[str, Any]) -> None:
    await sidekick_for(asked["conversation"]).carry_on()


async def keep_skill(asked: dict[str, Any]) -> None:
    if (sidekick := sidekick_for(asked["conversation"])).status == "met":  # a second click finds it working
        await sidekick.send(KEEP_AS_A_SKILL, "The skill is kept")


def picture(asked: dict[str, Any]) -> dict[str, str]:
    """A chart as a data: URI, since no file of the sandbox is served from the page's origin."""
    content = Sandbox.current().read_as_of(asked["path"], asked.get("at") or time.time())
    encoded, media_type = encoded_picture(content, asked["path"])
    return {"uri": f"data:{media_type};base64,{encoded}"}
