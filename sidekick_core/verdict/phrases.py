"""English wording that turns the mention of an action or a file into something other than a demand."""

import re

NEGATED = re.compile(
    r"\b(?:no|not|never|nothing|none|neither|nor|without|cannot|unable|failed|avoids?|declined|instead of|rather than"
    r"|before)\b(?! more than| later than)|n['’]t\b",
    re.IGNORECASE,
)
# "Explains how to book" and "an example config.yaml" ask for words.
NOT_DEMANDED = re.compile(
    r"\b(?:how|where|whether|what|which|why|when|who|explains?|describes?|mentions?|examples?|such as|e\.g|can|could"
    r"|(?:letter|note|draft|story) (?:says|states|asks|confirms)|^asks"
    r"|may|ready to|links? to|(?:steps|instructions|way|option|offers?) (?:to|for))\b"
    r"|^\W*(?:lists?|summari[sz]es?|counts?|finds?) (?:the|all|any|every|each)\b(?! .* (?:in|to|into|as)\W*$)",
    re.IGNORECASE,
)
CONDITIONAL = re.compile(
    r"\b(?:if|unless|when(?:ever)?(?!.{0,20}(?:done|finish|ready|complete))"
    r"|otherwise|in case|optional(?:ly)?|either)\b",
    re.IGNORECASE,
)
_CLAUSE_BREAK = re.compile(r"[,;:]| (?:and|but|then|so) ")


def clause_before(sentence: str, position: int) -> str:
    return _CLAUSE_BREAK.split(sentence[max(0, position - 200) : position])[-1]


def allows_doing_nothing(words: str) -> bool:
    """As in "No mail is sent" or "a push if the fare drops", but not "a push with no Markdown"."""
    main_clause = re.split(r"[,;]| (?:with|without|that|and|but) ", words)[0]
    return bool(CONDITIONAL.search(words) or NEGATED.search(main_clause))
