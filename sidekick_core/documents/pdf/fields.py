"""The fields of a PDF form."""

import io
import json
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Literal

from pypdf import PdfReader, PdfWriter
from pypdf.constants import FieldDictionaryAttributes
from pypdf.generic import DictionaryObject, NameObject, StreamObject, is_null_or_none

Flag = FieldDictionaryAttributes.FfBits
_HIDDEN = 2
_REACH = 220  # in points: a label is no further from its field


@dataclass
class Field:
    name: str
    page: int
    widgets: list[Any] = field(default_factory=list)  # its boxes on the pages

    def get(self, key: str, default: Any = None) -> Any:
        return inherited(self.widgets[0], key, default)

    @property
    def is_computed(self) -> bool:
        """By a script of the form's own."""
        return "/C" in self.get("/AA", {})

    def store(self, value: Any) -> None:
        """Boxes of one name show one value, although each may hold its own."""
        for widget in self.widgets:
            for node in (widget, holder := _named(widget)[0]):
                for old in ("/V", "/RV", "/I"):
                    node.pop(old, None)
            holder[NameObject("/V")] = value

    def has(self, flag: int) -> bool:
        return bool(int(self.get("/Ff", 0)) & flag)

    @property
    def kind(self) -> Literal["text", "box", "choice", "signature"]:
        if self.get("/FT") == "/Btn":
            return "choice" if len(self.options) > 1 else "box"
        return "choice" if self.get("/FT") == "/Ch" else "signature" if self.get("/FT") == "/Sig" else "text"

    @property
    def options(self) -> dict[str, str]:
        """Each value as it is stored, and as it reads."""
        listed = [each.get_object() for each in self.get("/Opt", [])]
        if self.get("/FT") != "/Btn":
            return {str(each[0]): str(each[1]) for each in ([o, o] if isinstance(o, str) else o for o in listed)}
        node = _named(self.widgets[0])[0]
        kids = [kid.get_object() for kid in inherited(node, "/Kids", [node])]
        # The list follows the field's own order of buttons, which need not be the page's.
        names = dict(zip(map(on_state, kids), map(str, listed), strict=False))
        return {state: names.get(state, state[1:]) for state in map(on_state, self.widgets)}

    @property
    def value(self) -> Any:
        stored, options = inherited(_named(self.widgets[0])[0], "/V", ""), self.options
        if self.kind == "signature":
            return "signed" if stored else ""
        if self.kind == "box":
            return stored in options
        if isinstance(stored, list):
            return [options.get(str(each), str(each)) for each in stored]
        text = stored.get_data().decode(errors="replace") if isinstance(stored, StreamObject) else str(stored)
        return "" if text == "/Off" else options.get(text, text)


def inherited(node: Any, key: str, default: Any = None) -> Any:
    value = node.get_inherited(key, None)
    return default if is_null_or_none(value) else value.get_object()


def on_state(widget: Any) -> str:
    looks = widget["/AP"]["/N"] if "/AP" in widget and "/N" in widget["/AP"] else {}
    return "/Yes" if isinstance(looks, StreamObject) else str(next((key for key in looks if key != "/Off"), "/Yes"))


def corners(widget: Any) -> tuple[float, float, float, float]:
    left, bottom, right, top = (float(each.get_object()) for each in widget["/Rect"])
    return min(left, right), min(bottom, top), max(left, right), max(bottom, top)


def _named(widget: Any) -> list[Any]:
    """The node that holds its value, and the groups above that."""
    line = [widget]
    while "/Parent" in line[-1] and len(line) < 50:
        line.append(line[-1]["/Parent"])
    return [node for node in line if "/T" in node]


def fields_of(document: PdfReader | PdfWriter) -> dict[str, Field]:
    fields: dict[str, Field] = {}
    for number, page in enumerate(document.pages, 1):
        for widget in (each.get_object() for each in page.annotations or ()):
            if not isinstance(widget, DictionaryObject) or widget.get("/Subtype") != "/Widget":
                continue
            named = _named(widget)
            is_button = int(inherited(widget, "/Ff", 0)) & Flag.Pushbutton and inherited(widget, "/FT") == "/Btn"
            if named and not is_button and not int(widget.get("/F", 0)) & _HIDDEN:
                name = ".".join(str(node["/T"]) for node in reversed(named))
                fields.setdefault(name, Field(name, number)).widgets.append(widget)
    return fields


def is_dynamic(document: PdfReader | PdfWriter) -> bool:
    return "/AcroForm" in document.root_object and "/XFA" in document.root_object["/AcroForm"]  # type: ignore[operator]


def short_names(fields: dict[str, Field]) -> dict[str, str]:
    """Each name without the groups before it, which can run to a line, if that leaves them all distinct."""
    short = {name: name.rpartition(".")[2] for name in fields}
    return (
        short
        if len(set(short.values())) == len(short) and any("]." in name for name in fields)
        else {n: n for n in fields}
    )


def form_text(data: bytes) -> str:
    """A line for each field, or nothing if there is none."""
    import pypdfium2

    if not (fields := fields_of(PdfReader(io.BytesIO(data)))):
        return ""
    document, names = pypdfium2.PdfDocument(data), short_names(fields)
    printed = {number: _printed(document[number - 1]) for number in {each.page for each in fields.values()}}
    for each in fields.values():
        printed[each.page] += [(corners(widget), "") for widget in each.widgets if each.get("/FT") != "/Btn"]
    lines = [_described(each, names[name], printed[each.page]) for name, each in fields.items()]
    return "\n".join(["## Form fields (at x,y from the lower left; “near” is a guess)", *lines])


def as_shown(data: bytes, names: Collection[str]) -> dict[str, str]:
    """What another library draws in these fields. For a ticked box, the words that are printed beside it."""
    import pypdfium2

    fields = {name: each for name, each in fields_of(PdfReader(io.BytesIO(data))).items() if name in names}
    (document := pypdfium2.PdfDocument(data)).init_forms()
    printed, drawn = {}, {}
    for number in {each.page for each in fields.values()}:
        printed[number] = _printed(page := document[number - 1])
        page.flatten()
        drawn[number] = document[number - 1].get_textpage()
    shown = {}
    for name, each in fields.items():
        if each.get("/FT") != "/Btn":
            shown[name] = drawn[each.page].get_text_bounded(*corners(each.widgets[0]))
        elif ticked := [widget for widget in each.widgets if inherited(widget, "/AS", "/Off") != "/Off"]:
            shown[name] = _label(ticked[0], printed[each.page], is_box=True)
    return shown


def _printed(page: Any) -> list[tuple[tuple[float, ...], str]]:
    text = page.get_textpage()
    pieces = ((box := text.get_rect(index), text.get_text_bounded(*box)) for index in range(text.count_rects()))
    upright = ((box, words) for box, words in pieces if len(words) < 4 or box[3] - box[1] < box[2] - box[0])
    return [(box, " ".join(words.split()).strip("_. ")) for box, words in upright if any(map(str.isalnum, words))]


def _label(widget: Any, printed: list[tuple[tuple[float, ...], str]], *, is_box: bool) -> str:
    """The nearest words on its line or above it, since a name such as f1_07 says nothing. A box's come after it."""
    left, bottom, right, top = corners(widget)
    before, after, above = [], [], []
    for (x0, y0, x1, y1), words in printed:  # another field has no words, and hides what lies beyond it
        is_level = y0 < top - 2 and y1 > bottom + 2
        if is_level and x0 < left:
            before.append((max(0, left - x1) * (1 if is_box else 0.1) + 5 * is_box, words))
        elif is_level and is_box:
            after.append((x0 - right, words))
        elif y0 >= top - 2 and x0 < right - 2 and x1 > left + 2:
            above.append(((y0 - top) * 2 + abs(x0 - left) / 10 + 20 * is_box, words))
    nearest = (min(side) for side in (before, after, above) if side)
    distance, words = min((each for each in nearest if each[1]), default=(_REACH, ""))
    return words[:80] if distance < _REACH else ""


def _described(each: Field, name: str, printed: list[tuple[tuple[float, ...], str]]) -> str:
    left, bottom, *_ = corners(each.widgets[0])
    facts = [each.kind, f"page {each.page} at {left:.0f},{bottom:.0f}"]
    is_button = each.get("/FT") == "/Btn"
    if each.kind == "choice":
        beside = {on_state(w): _label(w, printed, is_box=True) for w in each.widgets} if is_button else {}
        options = [
            json.dumps(text, ensure_ascii=False)
            + (f" beside “{beside[key]}”" if beside.get(key, text) not in (text, "") else "")
            for key, text in each.options.items()
        ]
        amount = "any" if each.has(Flag.MultiSelect) else "one"
        facts[0] = f"{amount} of {', '.join(options[:30])}"
        if len(options) > 30:
            facts[0] += f" and {len(options) - 30} more"
    if length := each.get("/MaxLen"):
        facts.append(f"at most {length} characters")
    facts += [word for word, flag in (("required", Flag.Required), ("read-only", Flag.ReadOnly)) if each.has(flag)]
    is_group = is_button and each.kind == "choice"
    label = " ".join(str(each.get("/TU", "")).split())
    if is_guess := label in ("", name) and not is_group:
        label = _label(each.widgets[0], printed, is_box=is_button)
    if label.strip(":").casefold() not in ("", name.casefold()):
        facts.append(f"{'near' if is_guess else 'labelled'} “{label}”")
    return (
        f"- {json.dumps(name, ensure_ascii=False)} ({'; '.join(facts)}): {json.dumps(each.value, ensure_ascii=False)}"
    )
