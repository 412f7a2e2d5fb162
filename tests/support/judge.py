"""What the stand-in model says as the checklist's author and as the judge."""

import re


def need(criterion, effect="none", tool="", count=1, conditional=False, **further):
    return {
        "criterion": criterion,
        "effect": effect,
        "tool": tool,
        "count": count,
        "conditional": conditional,
    } | further


def checklist(*needs):
    return {"points": list(needs)}


def verdict(*points, user_input_needed=False, feedback="", **further):
    return {"criteria": list(points), "user_input_needed": user_input_needed, "feedback": feedback} | further


def claim(quote, effect):
    return {"quote": quote, "effect": effect}


def point(criterion, met=True, kind="answer", evidence=(), reason="As asked."):
    quotes = [{"source": source, "quote": quote} for source, quote in evidence]
    return {"criterion": criterion, "kind": kind, "evidence": quotes, "reason": reason, "met": met}


def pass_everything(request):
    """A gullible judge: one met point for each line of the criteria that it finds, with no evidence."""
    section = re.search(r"<criteria[^>]*>\n?(.*?)\n?</criteria", request.user_text, re.DOTALL)
    lines = [line for line in section[1].splitlines() if line.strip()] if section else ["The task is done."]
    return verdict(*map(point, lines))


def plain_checklist(request):
    """No points, so that the judge rules on the criteria's own lines."""
    return checklist()
