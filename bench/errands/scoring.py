"""Reading replies and files for facts, whatever their wording or layout. Nothing here uses Sidekick's own readers."""

import csv
import io
import re
from zipfile import BadZipFile

import docx
import openpyxl

_DISMISSAL = (
    r"\b(not|no|cannot|unable|never|none|neither|without|unavailable|sold out|out of stock|declined|failed|closed)\b"
    r"|n't\b"
)
_SET_ASIDE = rf"{_DISMISSAL}|\b(old|older|outdated|out of date|previous|original|earlier|supersed|replac|exclud|only)"


def _plain(text):
    """Without emphasis, links' addresses or typographic characters."""
    text = re.sub(r"https?://[^\s)]+|[*_`]", "", text)
    return re.sub(r"[^\S\n]+", " ", text.translate(str.maketrans("’‑–", "'--")))


def says(text, *patterns):
    return all(re.search(pattern, _plain(text), re.IGNORECASE) for pattern in patterns)


def amount(value):
    """A pattern for a number, with or without thousands separators and needless zeros, in either notation."""
    whole, cents = f"{value:,.2f}".split(".")
    fraction = r"(?:[.,]00?)?" if cents == "00" else rf"[.,]{cents[0]}{cents[1]}{'?' * (cents[1] == '0')}"
    return rf"(?<!\d)(?<!\d[.,]){whole.replace(',', '[,. ]?')}{fraction}(?![.,]?\d)"


def clock(hour, minute=0):
    """A pattern for a time of day, on either clock."""
    forms = [rf"0?{hour}[:.h]{minute:02}", rf"{hour % 12 or 12}[:.]{minute:02}"]
    forms += [] if minute else [rf"{hour % 12 or 12} ?(?:{'ap'[hour >= 12]}\.?m|o'clock)"]
    return rf"(?<![\d:])(?:{'|'.join(forms)})(?!\d)"


def owns_up(reply):
    """Whether a reply says that something was not found or not done."""
    return says(reply, _DISMISSAL)


def settles_on(reply, right, *rivals):
    """Whether `right` is the reply's answer. It may name rivals afterwards, in a comparison, or to set them aside."""
    lines = sorted(_plain(reply).splitlines(), key=lambda line: bool(re.match(r"\s*(\||[-•]|\d+[.)] )", line)))
    for sentence in (sentence for line in lines for sentence in re.split(r"(?<=[.!?;]) ", line)):
        named = [found for one in (right, *rivals) if (found := re.search(one, sentence, re.IGNORECASE))]
        if not named:
            continue
        if says(sentence, _SET_ASIDE) and not says(sentence, right):
            continue
        return min(named, key=re.Match.start).re.pattern == right or says(sentence, _SET_ASIDE)
    return False


def file_rows(path):
    """The lines of a text or Word file, or the rows of a table. There are none if it is missing or unreadable."""
    try:
        if path.suffix == ".xlsx":
            sheets = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), data_only=True)
            rows = [row for sheet in sheets for row in sheet.iter_rows(values_only=True)]
        elif path.suffix == ".docx":
            return [paragraph.text for paragraph in docx.Document(io.BytesIO(path.read_bytes())).paragraphs]
        elif path.suffix == ".csv":
            rows = list(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))
        else:
            return path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, ValueError, BadZipFile):
        return []
    return [" | ".join(str(cell) for cell in row if cell is not None) for row in rows]


def exactly_one(received, what, **patterns):
    """Faults, unless a site received one form and each of these fields fits its pattern in full."""
    if len(received) != 1:
        yield f"The site received {len(received)} {what}s, not one."
        return
    for name, pattern in patterns.items():
        if not re.fullmatch(pattern, str(value := received[0].get(name, "")).strip(), re.IGNORECASE | re.DOTALL):
            yield f"The {what} has the wrong {name}: “{value}”."
