"""Whether a text presents an amount as an estimate or a conversion rather than as a fact."""

import re

from sidekick_core.verdict.money import Amount

_CUE = re.compile(
    r"(?<!not an )(?<!not )(?<!no )\b(?:"
    r"estimat\w+\b(?! (?:arrival|delivery|departure|time|duration|travel time|flight time))|est\.|approx\w*+(?!\.? \d)"
    r"|rough(?:ly)?\b(?! \d)|ballpark|guess\w*|typical(?:ly)?|usually|assum\w+|allow(?:ance)?\b|set aside|indicative"
    r"|convert\w+|conversion|equivalent|exchange rate|unconfirmed|unverified|from memory|made.up|hypothetical"
    r"|illustrative|placeholder|(?:suggested|sample|example|proposed) (?:\w+ )?(?:budget|price|amount|offer|tip)"
    r"|(?:could ?n[o’']t|unable to|not been able to) (?:confirm|verify)|expect to (?:pay|spend)"
    r"|I(?:['’]d| would)? (?:suggest|recommend|budget)(?: \w+ing| a budget|(?= \W))|geschätzt|estimé|estimado)",
    re.IGNORECASE,
)
_JUST_BEFORE = re.compile(
    r"(?:[~≈]|\b(?:about|around|circa|ca?\.|nearly|almost|close to|perhaps|maybe|probably|say|budget|environ|etwa"
    r"|ungefähr|unos|aprox\w*\.?)(?: an?| another| an extra| between)?)[\s(*_]*$",
    re.IGNORECASE,
)
_JUST_AFTER = re.compile(r"-?ish\b| or so\b|,? give or take")
_NEW_CLAUSE = re.compile(r", (?:and|but|while|plus|so|with|though|then)\b| (?:but|while|whereas|and) ")
_RANGE_JOINT = re.compile(r"\s*(?:[-–—]|to|and|or)\s*")
_CONVERSION_JOINT = re.compile(r"(?:[\w ]{0,14}\(|\s*[/=→]|,? (?:or|is|which is|i\.e\.|equals)|.{0,30}=)\s*")
_BLANKET = re.compile(
    r"\b(?:these|those|all|figures|amounts|numbers|prices|costs|conversions)\b[^.\n\d]{0,40}"
    r"\bare (?:(?!not)\w+ ){0,3}(?:estimate[sd]|approximat\w+|rough|guesses|ballpark|indicative|illustrative|made.up)",
    re.IGNORECASE,
)


def hedged(text: str, amounts: list[Amount]) -> list[bool]:
    """One flag for each of the text's amounts."""
    if _BLANKET.search(text):
        return [True] * len(amounts)
    flags: list[bool] = []
    for index, amount in enumerate(amounts):
        previous = amounts[index - 1] if index and amounts[index - 1].cell is amount.cell else None
        following = next((other for other in amounts[index + 1 : index + 2] if other.cell is amount.cell), None)
        flags.append(_is_called_so(amount, following) or bool(previous and _follows(previous, flags[-1], amount)))
    return flags


def _is_called_so(amount: Amount, following: Amount | None) -> bool:
    cell = amount.cell
    after = amount.after
    if following:  # words that lead up to the next amount are about that one
        after = re.split(r"[,(] ?(?!est)| (?=[^()]*$)", after[: max(0, following.start - amount.end)])[0]
    around = (re.split(" but | while ", amount.before)[-1], _NEW_CLAUSE.split(after)[0], cell.header, cell.label)
    return bool(
        _JUST_BEFORE.search(amount.before[-30:])
        or _JUST_AFTER.match(amount.after)
        or re.search("[~≈]", cell.header)
        or any(_CUE.search(words) for words in (*around, cell.lead))
    )


def _follows(previous: Amount, previous_is_hedged: bool, amount: Amount) -> bool:
    """The far end of a hedged range, or the same price in another currency."""
    joint = amount.cell.text[previous.end : amount.start]
    if previous.currency != amount.currency:
        return bool(_CONVERSION_JOINT.fullmatch(joint))
    return previous_is_hedged and (not joint or bool(_RANGE_JOINT.fullmatch(joint)))
