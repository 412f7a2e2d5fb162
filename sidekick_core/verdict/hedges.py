"""Whether a text presents an amount as an estimate or a conversion rather than as a fact."""

import re

from sidekick_core.verdict.money import Amount

_CUE = re.compile(
    r"(?<!not an )(?<!not )(?<!no )\b(?:"
    r"(?:estimat\w+|approximate|rough|typical)\b(?! (?:arrival|delivery|departure|time|duration|distance|\w+ time))"
    r"|(?:est|approx)\b(?!\.? \d)|(?:roughly|approximately|(?:typically|usually)(?: \w+){0,3})\W*$|guess\w*|assum\w+"
    r"|allow\W*$|allow (?:about|around|an?|another|up to)\b|set aside|budgeting|indicative|ballpark"
    r"|unconfirmed|unverified|from memory|made.up|hypothetical|illustrative"
    r"|convert\w+|conversion|equivalent|(?:exchange|today['’]s|current) rate|(?:to the|per) (?:dollar|euro|pound)\b"
    r"|(?:suggested|sample|example|proposed) (?:\w+ )?(?:budget|price|amount|offer|tip)|expect to (?:pay|spend)"
    r"|(?:could ?n[o’']t|unable to|not been able to) (?:confirm|verify)"
    r"|(?:suggest|recommend) (?:allowing|offering|asking|tipping|setting aside|a budget)|geschätzt|estimé|estimado)",
    re.IGNORECASE,
)
_JUST_BEFORE = re.compile(
    r"(?:[~≈]|\b(?:about|around|roughly|approximately|circa|ca?\.|nearly|almost|close to|perhaps|maybe|probably|say"
    r"|budget|environ|etwa|ungefähr|unos|aprox\w*\.?)(?: an?| another| an extra| between)?)[\s(*_]*$",
    re.IGNORECASE,
)
_JUST_AFTER = re.compile(r"-?ish\b| or so\b|,? give or take")
_NEW_CLAUSE = re.compile(r", (?:and|but|while|plus|so|with|though|then)\b| (?:but|while|whereas|and) ")
_RANGE_JOINT = re.compile(r"\s*(?:[-–—]|to|and|or)\s*")
_CONVERSION_JOINT = re.compile(r"(?:[\w ]{0,14}\(|\s*[/=→]|,? (?:or|is|which is|i\.e\.|equals)|.{0,30}=)\s*")
_FOOTNOTE = re.compile(r"^\\?([*†‡¹²]) ?([^\d*\n]{1,200})\*?$", re.MULTILINE)
_BLANKET = re.compile(
    r"\b(?:these|those|all|figures|amounts|numbers|prices|costs|conversions)\b[^.\n\d]{0,40}"
    r"\bare (?:(?!not)\w+ ){0,3}(?:estimate[sd]|approximat\w+|rough|guesses|ballpark|indicative|illustrative|made.up)",
    re.IGNORECASE,
)


def hedged(text: str, amounts: list[Amount]) -> list[bool]:
    """One flag for each of the text's amounts."""
    if _BLANKET.search(text):
        return [True] * len(amounts)
    marks = {note[1] for note in _FOOTNOTE.finditer(text) if _CUE.search(note[2])}
    flags: list[bool] = []
    for index, amount in enumerate(amounts):
        previous = amounts[index - 1] if index and amounts[index - 1].cell is amount.cell else None
        later = (other for other in amounts[index + 1 : index + 3] if other.start > amount.start)
        following = next((other for other in later if other.cell is amount.cell), None)
        flags.append(
            _is_called_so(amount, following)
            or any(mark in (amount.cell.row or amount.cell.text[1:300]) for mark in marks)
            or bool(previous and _follows(previous, flags[-1], amount))
        )
    return flags


def _is_called_so(amount: Amount, following: Amount | None) -> bool:
    cell = amount.cell
    after = amount.after
    if following:  # words that lead up to the next amount are about that one
        own = re.match(r"[^(),]*(?:\([^()]*\)|(?=, ))", after[: following.start - amount.end])
        after = own[0] if own else ""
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
