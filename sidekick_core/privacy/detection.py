"""Finding email addresses, the details of payment cards, and keys in text."""

import re
from collections.abc import Callable, Collection, Iterator

# In JSON and code, "\n" ends a word although its last character is a letter.
_AFTER_ESCAPE = r"(?<=\\[nrt])"
# Scripts written without spaces are left out, or an address would swallow the sentence around it.
_LETTER = r"A-Za-z0-9\u00c0-\u024f\u0370-\u052f"
_EMAIL = re.compile(
    rf"(?:(?<![{_LETTER}])(?!(?<=\\)[nrt])|{_AFTER_ESCAPE})"
    rf"[{_LETTER}](?:[{_LETTER}_.+'-]|\\_|%2[Bb]){{0,63}}(?:@|%40)"
    rf"(?:[{_LETTER}][{_LETTER}-]{{0,62}}\.){{1,8}}(?P<ending>xn--[a-z0-9]+|[A-Za-z\u0430-\u044f]{{2,24}})"
)
_FILE_ENDINGS = {"png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "ico", "css", "js", "mjs", "json", "pdf", "mp4"}
_FILE_ENDINGS |= {"txt", "csv", "docx", "xlsx", "eml"}
_SCALE_OR_VERSION = re.compile(r"(?:@|%40)(?:\d+x\b|v?\d+\.\d)")  # logo@2x.min.png, chart@4.1.min.js

_GAP = r"(?:[\s.+\u2010-\u2013-]|\r\n| [-\u2013] |  |%20)"
# The groups that cards are written in, the usual first: an expiry date or a code may follow in the same run.
_SHAPES = [
    re.compile(_GAP.join(f"[0-9]{{{size}}}" for size in sizes) + "(?![0-9])")
    for sizes in [(4, 4, 4, 4), ("13,19",), (4, 6, "4,5"), (4, 4, 4, 4, "1,3"), (4, 4, 4, "1,3"), (8, 8)]
]
_CARD_START = re.compile(rf"(?:(?<![0-9A-Za-z])|{_AFTER_ESCAPE})(?=[2-6][0-9]{{3}}(?:{_GAP}?[0-9]){{9}})")
_ISSUERS = re.compile(
    r"""4(\d{12}|\d{15}|\d{18})                                           # Visa
    | (5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}      # Mastercard
    | 3[47]\d{13}                                                         # American Express
    | (30[0-5]|3[689]\d)(\d{11}|\d{13})                                   # Diners Club
    | (6011|64[4-9]\d|65\d\d|62\d\d|352[89]|35[3-8]\d|220[0-4])\d{12,15}  # Discover, UnionPay, JCB, Mir
    | (5018|5020|5038|5893|6304|6759|676[1-3])\d{9,15}                    # Maestro
    """,
    re.VERBOSE,
)
_CARD_WORD = re.compile(r"card|visa|amex|maestro|karte|carte|tarjeta|カード|卡", re.IGNORECASE)
_REFERENCE_LABEL = re.compile(
    r"\b(?:(?:order|invoice|tracking|booking|confirmation|ticket|transaction|parcel)[ _-]?(?:number|no\.?|id|ref\w*|#)"
    r"|order\s*:|reference|ref\.|imei|ean|isbn)[\s:#=*\"]*$",
    re.IGNORECASE,
)

_EXPIRY = r"(?<![\w/.-])(?P<mm>0?[1-9]|1[0-2]) ?[/-] ?(?:20)?(?P<yy>[2-4]\d)(?![\w/]|[.,-]\d)"
_CODE = r"(?P<code>\d{3,4})(?![\w/]|[.,:-]\d)"
_APART = r"[\s,;|/]{1,4}"
_THEN = r"[^\d\n]{0,24}?(?<![\w.])"
_BY_ITSELF = [re.compile(rf"\bcv[vc]2?\b(?:[\W_]{{0,4}}(?:code|is)\b){{0,2}}[^\w\n]{{1,4}}{_CODE}", re.IGNORECASE)]
_ONCE_A_CARD_IS_KNOWN = [
    re.compile(rf"\b(?:(?:security|card)[ _-]?code|cv[vcn]2?|csc)\b{_THEN}{_CODE}", re.IGNORECASE),
    re.compile(rf"\b(?:exp|valid)[^\d\n]{{0,24}}?{_EXPIRY}", re.IGNORECASE),
]
# Beside the number their shape and order tell them, in any language.
_BESIDE_A_CARD = [
    re.compile(rf"{_EXPIRY}(?:{_APART}(?:[^\W\d]{{1,24}}[ :.]{{1,2}}){{0,4}}?{_CODE})?"),
    re.compile(rf"(?<![\w.,]){_CODE}{_APART}{_EXPIRY}"),
]
_NEAR = 80
COVERED = "Any grey bar hides an email address or card detail, from you alone."


def digits_of(written: str) -> str:
    return re.sub(r"%20|\D", "", written)


def _passes_luhn(digits: str) -> bool:
    return sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(digits[::-1])) % 10 == 0


def _is_card(written: str, before: str, known: Collection[str]) -> bool:
    digits = digits_of(written)
    if digits in known:
        return True
    if not (_ISSUERS.fullmatch(digits) and _passes_luhn(digits)) or re.search(r"(?<!\d)\d{1,3}\.$", before):
        return False  # the second kind is the decimals of a computed number
    # One in ten bar codes, phone numbers and rows of figures would pass.
    if len(digits) == 13 or "\t" in written or written.count("\n") > 1:
        return bool(_CARD_WORD.search(before))
    return written != digits or not _REFERENCE_LABEL.search(before)


def replace_private(text: str, replacement: Callable[[str, str], str], known_cards: Collection[str] = ()) -> str:
    """Put `replacement(kind, as_written)` in the place of each private value.

    The kinds are "email", "card", and for a card's security code and expiry "card_code", "card_mm" and "card_yy".
    """

    def address(match: re.Match[str]) -> str:
        if match["ending"].lower() not in _FILE_ENDINGS:
            return replacement("email", match[0])
        stem, _, ending = match[0].rpartition(".")  # a file may be named after an address
        return match[0] if _SCALE_OR_VERSION.search(stem) else f"{_EMAIL.sub(address, stem)}.{ending}"

    if "@" in text or "%40" in text:
        text = _EMAIL.sub(address, text)
    cards = list(_cards_in(text, known_cards))
    found = {**_card_parts_in(text, cards, bool(cards or known_cards)), **dict.fromkeys(cards, "card")}
    pieces, position = [], 0
    for (start, end), kind in sorted(found.items()):
        if start >= position:
            pieces += [text[position:start], replacement(kind, text[start:end])]
            position = end
    return "".join([*pieces, text[position:]])


def blanked(text: str, known_cards: Collection[str]) -> str:
    """With █ for each character of a private value, which tells a picture of the text what to cover."""
    return replace_private(text, lambda _, written: "█" * len(written), known_cards)


def _cards_in(text: str, known: Collection[str]) -> Iterator[tuple[int, int]]:
    position = 0
    for start in (match.start() for match in _CARD_START.finditer(text)):
        shapes = (shape.match(text, start) for shape in _SHAPES if start >= position)
        before = text[max(0, start - 40) : start]
        if card := next((found for found in shapes if found and _is_card(found[0], before, known)), None):
            position = card.end()
            yield card.span()


def _card_parts_in(text: str, cards: list[tuple[int, int]], knows_a_card: bool) -> dict[tuple[int, int], str]:
    labelled = [*_BY_ITSELF, *_ONCE_A_CARD_IS_KNOWN] if knows_a_card else _BY_ITSELF
    matches = [match for pattern in labelled for match in pattern.finditer(text)]
    for start, end in cards:
        for side in ((max(0, start - _NEAR), start), (end, end + _NEAR)):
            matches += [match for pattern in _BESIDE_A_CARD if (match := pattern.search(text, *side))]
    return {match.span(part): f"card_{part}" for match in matches for part, value in match.groupdict().items() if value}


def hide_keys(text: str, secrets: list[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, "[secret]")
    return text
