"""What the stand-in model says as the checklist's author and as the judge."""

import re


def verdict(*points, user_input_needed=False, feedback=""):
    return {"criteria": list(points), "user_input_needed": user_input_needed, "feedback": feedback}


def point(criterion, met=True, kind="answer", evidence=(), reason="As asked."):
    quotes = [{"source": source, "quote": quote} for source, quote in evidence]
    return {"criterion": criterion, "kind": kind, "evidence": quotes, "reason": reason, "met": met}


def pass_everything(request):
    """A gullible judge: one met point for each line of the criteria that it finds, with no evidence."""
    section = re.search(r"<criteria[^>]*>\n?(.*?)\n?</criteria", request.user_text, re.DOTALL)
    lines = [line for line in section[1].splitlines() if line.strip()] if section else ["The task is done."]
    return verdict(*map(point, lines))


def plain_checklist(request):
    return {"points": []}
