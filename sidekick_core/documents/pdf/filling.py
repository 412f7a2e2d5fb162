"""Fills in a PDF form, which stays a form."""

import difflib
import io
import re
import unicodedata
from collections import Counter
from contextlib import suppress
from typing import Any, NamedTuple

from pypdf import PdfReader, PdfWriter
from pypdf.generic import ArrayObject, BooleanObject, DictionaryObject, NameObject, StreamObject, TextStringObject

from sidekick_core.documents.isolation import in_subprocess
from sidekick_core.documents.pdf import appearance
from sidekick_core.documents.pdf.fields import Field, Flag, as_shown, fields_of, is_dynamic, on_state, short_names
from sidekick_core.documents.pdf.layout import Printer
from sidekick_core.errors import SidekickError

_TICKS = {"true": True, "yes": True, "on": True, "x": True, "1": True}
_TICKS |= {"false": False, "no": False, "off": False, "": False, "0": False}


class Filled(NamedTuple):
    data: bytes
    account: str


def filled_form(data: bytes, name: str, values: dict[str, Any], printer: Printer) -> Filled:
    answer = in_subprocess(fill, data, name, values)
    if isinstance(answer, str):
        answer = in_subprocess(fill, data, name, values, printer(answer))
    assert isinstance(answer, Filled)
    return answer


def fill(data: bytes, name: str, values: dict[str, Any], printed: bytes = b"") -> Filled | str:
    """The form, or else HTML that must come back as `printed`."""
    writer = PdfWriter(clone_from=PdfReader(io.BytesIO(data)))
    if not (fields := fields_of(writer)):
        kind = "is an XFA form, which only Adobe Reader can fill in" if is_dynamic(writer) else "has no form fields"
        raise SidekickError(f"{name} {kind}. Write the answers in a document of their own, and tell the user.")
    if any(field.kind == "signature" and field.value for field in fields.values()):
        raise SidekickError(f"{name} is digitally signed, and filling it in would void the signature.")
    names = short_names(fields)
    by_name = {names[full]: field for full, field in fields.items()}
    texts, given = _without_own_looks(writer, fields), []
    for key, value in values.items():
        if not (field := fields.get(key) or by_name.get(key)):
            close = difflib.get_close_matches(str(key), by_name, 5, 0.4) or list(by_name)[:10]
            raise SidekickError(
                f"{name} has no field {key!r}. It has {', '.join(map(repr, close))}; read_file lists all."
            )
        given.append(field.name)
        if field.kind == "signature" or (field.has(Flag.ReadOnly) and not field.is_computed):
            raise SidekickError(f"{key!r} is {'for the user to sign' if field.kind == 'signature' else 'read-only'}.")
        if field.get("/FT") == "/Btn":
            _tick(writer, field, value)
        else:
            shown = _choose(field, value) if field.kind == "choice" else _type(field, value)
            texts[field.name] = [appearance.lettering(field, widget, shown) for widget in field.widgets]
    letterings = [each for text in texts.values() for each in text]
    if (foreign := [each for each in letterings if each.needs_printing]) and not printed:
        return appearance.sheets_to_print(foreign)
    sheets = iter(PdfReader(io.BytesIO(printed)).pages if printed else ())
    for each in letterings:
        look = appearance.text_look(writer, each, next(sheets) if each.needs_printing else None)
        each.widget[NameObject("/AP")] = appearance.named(N=look)
    _prefer_own_looks(writer)
    writer.write(draft := io.BytesIO())
    PdfWriter(clone_from=draft).write(saved := io.BytesIO())  # without the looks of former values, which are now unused
    empty = [
        f"{key} (required)" if field.has(Flag.Required) else key
        for key, field in by_name.items()
        if field.value in ("", []) and not field.has(Flag.ReadOnly)
    ]
    account = f"Filled {len(values)} of {len(fields)} fields."
    for full, first in as_shown(saved.getvalue(), given).items():
        if full not in texts:
            account += f" The mark for {names[full]} is beside “{first}”." if first else ""
        elif not (own := texts[full][0]).needs_printing and own.letters - Counter(first):
            account += f" CHECK {names[full]}: a viewer shows {first!r} there."
    if computed := [names[full] for full, field in fields.items() if field.is_computed and full not in given]:
        account += f" NOT recalculated, so work out and fill in: {', '.join(computed[:15])}."
    if empty:
        account += f" Still empty: {', '.join(empty[:15])}{' …' if len(empty) > 15 else ''}."
    return Filled(saved.getvalue(), account)


def _without_own_looks(writer: PdfWriter, fields: dict[str, Field]) -> dict[str, list[appearance.Lettering]]:
    """Some forms leave it to the viewer to draw what they already hold, which it will no longer be asked to do."""
    form: Any = writer.root_object.get("/AcroForm", appearance.named()).get_object()
    all_of_them, texts = form.get("/NeedAppearances", False) == BooleanObject(True), {}
    for name, field in fields.items():
        for widget in field.widgets if field.get("/FT") == "/Btn" else ():
            if "/AP" not in widget:
                looks = appearance.box_looks(writer, widget)
                state = NameObject("/Yes" if field.value else "/Off")
                widget.update(appearance.named(AP=appearance.named(N=looks), AS=state))
        if field.get("/FT") in ("/Tx", "/Ch") and (all_of_them or "/AP" not in field.widgets[0]):
            shown = "\n".join(field.value) if isinstance(field.value, list) else field.value
            with suppress(SidekickError):
                texts[name] = [appearance.lettering(field, widget, shown) for widget in field.widgets]
    return texts


def _prefer_own_looks(writer: PdfWriter) -> None:
    """Adobe Reader would show the XFA twin's empty fields, and others redraw ours in a font without the letters."""
    writer.root_object.pop("/Perms", None)  # it vouches for the bytes as they were
    if "/AcroForm" in writer.root_object:
        form: Any = writer.root_object["/AcroForm"]
        form.pop("/XFA", None)
        form[NameObject("/NeedAppearances")] = BooleanObject(False)


def _type(field: Field, value: Any) -> str:
    if isinstance(value, bool | list | dict):
        raise SidekickError(f"{field.name!r} takes text, not {value!r}.")
    text = unicodedata.normalize("NFC", re.sub(r"\r\n?", "\n", "" if value is None else str(value)))
    if len(text) > (most := field.get("/MaxLen") or len(text)):
        raise SidekickError(f"{field.name!r} takes at most {most} characters, and {text!r} has {len(text)}.")
    field.store(TextStringObject(text))
    return text.replace("\t", " ")


def _option(field: Field, value: Any) -> str:
    wanted = str(value).strip().removeprefix("/").casefold()
    options = field.options
    for stored, text in [*options.items(), *((key, key.removeprefix("/")) for key in options)]:
        if text.strip().casefold() == wanted:
            return stored
    if field.has(Flag.Edit) and field.get("/FT") == "/Ch":
        return str(value)
    allowed = "True or False" if field.kind == "box" else f"one of {', '.join(map(repr, options.values()))}"
    raise SidekickError(f"{field.name!r} takes {allowed}, not {value!r}.")


def _choose(field: Field, value: Any) -> str:
    chosen = [
        _option(field, each) for each in (value if isinstance(value, list) else [value]) if each not in (None, "")
    ]
    if len(chosen) > 1 and not field.has(Flag.MultiSelect):
        raise SidekickError(f"{field.name!r} takes only one choice.")
    stored = [TextStringObject(each) for each in chosen or [""]]
    field.store(ArrayObject(stored) if len(stored) > 1 else stored[0])
    return "\n".join(field.options.get(each, each) for each in chosen)


def _tick(writer: PdfWriter, field: Field, value: Any) -> None:
    word = "" if value is None else str(value).strip().lower()
    if field.kind == "box" and word in _TICKS and word not in map(str.lower, field.options.values()):
        state = next(iter(field.options)) if _TICKS[word] else "/Off"
    else:
        state = _option(field, value) if word else "/Off"
    field.store(NameObject(state))
    for widget in field.widgets:
        widget[NameObject("/AS")] = NameObject(state if on_state(widget) == state else "/Off")
        if on_state(widget) == state:
            all_looks = widget.get("/AP", DictionaryObject()).get_object()
            looks = all_looks["/N"] if "/N" in all_looks and not isinstance(all_looks["/N"], StreamObject) else {}
            own = looks[state].get_object() if state in looks else None  # LaTeX leaves an empty dictionary
            ticked = appearance.ticked_look(writer, widget, own if isinstance(own, StreamObject) else None)
            widget[NameObject("/AP")] = appearance.named(N=DictionaryObject({**looks, NameObject(state): ticked}))
