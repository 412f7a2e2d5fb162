"""Markdown or HTML as a page to print: one that holds its own pictures, runs nothing and fetches nothing."""

import base64
import io
import re
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from pypdf import PdfReader
from tzlocal import get_localzone_name

from sidekick_core.documents.formats import suffix_of
from sidekick_core.documents.markdown import LINK
from sidekick_core.documents.passages import word_count
from sidekick_core.errors import SidekickError

Printer = Callable[[str], bytes]

MAX_CHARACTERS = 1_000_000
_TIGHTER = "<style>html { zoom: 0.91 } @page { margin-top: 15mm; margin-bottom: 15mm }</style>"
_LETTER_ZONES = re.compile(r"US/|Canada/|Pacific/Honolulu|America/(?!Sao_Paulo|Argentina|Buenos_Aires|Lima|Montevideo)")
_EMPTY_BOX = re.compile(rb"<(?:[0-9A-F]{4})*0000(?:[0-9A-F]{4})*> Tj")  # what is drawn for a letter that no font has
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def pdf_file(content: str, name: str, read_picture: Callable[[str], bytes], printer: Printer) -> tuple[bytes, str]:
    """The document and an account of its length. It is set a little tighter to save a nearly empty page."""
    if len(content) > MAX_CHARACTERS:
        raise SidekickError(f"A PDF is made from at most {MAX_CHARACTERS:,} characters. Split it up.")
    page = printable(content, name, read_picture)
    pages = PdfReader(io.BytesIO(data := printer(page))).pages
    if 1 < len(pages) <= 3 and len(pages[-1].extract_text()) * 3 < len(pages[0].extract_text()):
        fewer = PdfReader(io.BytesIO(tighter := printer(page + _TIGHTER))).pages
        data, pages = (tighter, fewer) if len(fewer) < len(pages) else (data, pages)
    words = word_count(" ".join(body.get_text(" ") for body in BeautifulSoup(page, "lxml").select("body")))
    drawings = (drawing.get_data() for each in pages if (drawing := each.get_contents()) is not None)
    account = f"{len(pages)} {'pages' if len(pages) > 1 else 'page'}, {words} words"
    if any(map(_EMPTY_BOX.search, drawings)):
        account += "; some letters are MISSING, since this computer has no font for them"
    return data, account


def is_html(content: str) -> bool:
    return bool(re.match(r"\s*<(?:!doctype|html|head|body|style|div|h1)\b", content, re.IGNORECASE))


def printable(content: str, name: str, read_picture: Callable[[str], bytes]) -> str:
    soup = BeautifulSoup(content if is_html(content) else _from_markdown(content), "lxml")
    for active in soup.select("script, link, meta, base, iframe, frame, object, embed"):
        active.decompose()
    for picture in soup.select("img[src]:not([src^='data:'])"):
        kind = "svg+xml" if suffix_of(source := str(picture["src"])) == ".svg" else "png"  # a JPEG passes as one
        picture["src"] = f"data:image/{kind};base64,{base64.b64encode(read_picture(source)).decode()}"
    for link in soup.select("a[href]"):
        if not (LINK.match(address := str(link["href"])) or address.startswith("#")):
            del link["href"]
    if not is_html(content):
        for block in soup.select("body > *, td, th"):
            block["dir"] = "auto"
    title, heading = soup.new_tag("title"), soup.select_one("title, h1")
    title.string = heading.get_text() if heading else PurePosixPath(name).stem
    paper = "letter" if _LETTER_ZONES.match(get_localzone_name() or "") else "A4"
    # A ligature would make “fi” one sign to a program that searches the text.
    return (
        f'<!doctype html><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{_POLICY}">{title}'
        f"<style>@page {{ size: {paper}; margin: 18mm }} * {{ font-variant-ligatures: no-common-ligatures }}</style>"
        f"{soup}"
    )


def _from_markdown(markdown: str) -> str:
    # A letter's address and signature are typed with single line breaks, and must keep them.
    parser: Any = MarkdownIt("gfm-like", {"html": False, "breaks": True})
    parser.linkify.set({"fuzzy_link": False})  # notes.md is no web site
    body = re.sub(r"&lt;br ?/?&gt;", "<br>", parser.render(markdown))
    return f"<style>{Path(__file__).with_name('document.css').read_text(encoding='utf-8')}</style><body>{body}"
