"""What kind of file some bytes are, judged by their content, since names and servers are often wrong."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from sidekick_core.errors import SidekickError
from sidekick_core.text import decode, encodings_of
from sidekick_core.workspace.sandbox import MEGABYTE, check_size

# "xlsx" stands for any workbook, XLS and ODS too.
Kind = Literal["pdf", "docx", "xlsx", "pptx", "image", "html", "text"]

MAX_UNPACKED_BYTES = 250 * MEGABYTE
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
NOT_TEXT = (*TABLE_SUFFIXES[2:], ".pdf", ".doc", ".pptx", ".odt", ".png", ".jpg", ".jpeg", ".gif", ".zip")

_IMAGE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|BM....\0\0\0\0|....ftypavif", re.DOTALL
)
_XLS_STREAM = b"|".join(f"{stream}\0".encode("utf-16-le") for stream in ("Workbook", "WORKBOOK", "Book"))
_OFFICE_FOLDERS: dict[str, Kind] = {"word/": "docx", "xl/": "xlsx", "ppt/": "pptx"}


class Reading(NamedTuple):
    text: str
    pages: int = 0  # of a PDF, like the rest
    scans: tuple[int, ...] = ()  # the pages that can only be looked at
    form: str = ""
    has_fields: bool = False


def suffix_of(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def kind_of(data: bytes, name: str, content_type: str = "") -> Kind:
    check_size(name, len(data))
    if re.match(rb"(?:\xef\xbb\xbf)?\s*%PDF-", data):
        return "pdf"
    if _IMAGE.match(data):
        return "image"
    if data.startswith(b"PK\x03\x04"):
        return _office_kind(data, name)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise encrypted(name)
        if (
            re.search(_XLS_STREAM, data)
            and "WordDocument".encode("utf-16-le") not in data
            and suffix_of(name) != ".ppt"
        ):
            return "xlsx"
        raise SidekickError(f"{name} is in an old Office format. It must be saved as DOCX, XLSX, PPTX or PDF first.")
    if data.startswith(rb"{\rtf"):
        raise SidekickError(f"{name} is Rich Text. It must be saved as DOCX, PDF or plain text first.")
    opens_as_html = re.match(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html)", data, re.IGNORECASE)
    return "html" if opens_as_html or "html" in content_type or suffix_of(name) in (".html", ".htm") else "text"


def file_text(data: bytes, name: str, encoding: str = "") -> tuple[str, str]:
    """A text file's text, and a note for the model if its encoding was guessed: an old code page has no label."""
    if not (guesses := [encoding] if encoding else encodings_of(data)):
        raise SidekickError(
            f"{name} is a binary file of an unknown kind. PDF, DOCX, XLSX, PPTX, HTML, text and pictures can be read."
        )
    try:
        text = re.sub(r"\r\n?", "\n", decode(data, guesses[0]))
    except LookupError:
        raise SidekickError(f"There is no encoding called “{encoding}”. Leave it out.") from None
    if encoding or data.isascii() or guesses[0].lower().startswith("utf"):
        return text, ""
    # No statistics can settle a few accents, but a reader can. No part of an address or number is shown.
    words = (word for word in re.split(rb"[\0-,/:-?]+", data[:1_000_000]) if not word.isascii())
    sample = b" ".join(list(dict.fromkeys(word for word in words if not re.search(rb"[\d@]|.{40}", word)))[:4])
    readings = {sample.decode(guess, "replace"): guess for guess in reversed(guesses)}
    likeliest = sorted(readings, key=lambda reading: guesses.index(readings[reading]))[:4]
    choices = ", ".join(f"“{reading}” in {readings[reading]}" for reading in likeliest if reading)
    return text, f"Decoded as {guesses[0]}, a guess: {choices}. If another is right, pass encoding=."


def encrypted(name: str) -> SidekickError:
    return SidekickError(f"{name} is encrypted. It can be read only from a copy saved without its password.")


def damaged(name: str) -> SidekickError:
    return SidekickError(f"{name} is damaged or incomplete, and cannot be read. A fresh copy is needed.")


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turns any failure into a SidekickError. The file is blamed only where a parser has found fault with it."""
    try:
        yield
    except (SidekickError, KeyboardInterrupt):
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        from lxml.etree import XMLSyntaxError
        from pypdf.errors import FileNotDecryptedError, PdfReadError
        from pypdfium2 import PdfiumError, raw
        from python_calamine import CalamineError, PasswordError

        pdfium_code = error.err_code if isinstance(error, PdfiumError) else None
        if isinstance(error, FileNotDecryptedError | PasswordError) or pdfium_code == raw.FPDF_ERR_PASSWORD:
            raise encrypted(name) from None
        if pdfium_code or isinstance(
            error, zipfile.BadZipFile | zlib.error | XMLSyntaxError | PdfReadError | CalamineError
        ):
            raise damaged(name) from None
        raise SidekickError(
            f"Sidekick failed on {name} ({type(error).__name__}: {str(error)[:200]}). "
            "The file is unchanged, and may well be sound."
        ) from error


def _office_kind(data: bytes, name: str) -> Kind:
    try:
        members = zipfile.ZipFile(io.BytesIO(data)).infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise damaged(name) from None
    # zipfile never unpacks more than a member's stated size, so the sum is a true bound.
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise SidekickError(f"{name} unpacks to more than the limit of {MAX_UNPACKED_BYTES // MEGABYTE} MB.")
    if any(member.flag_bits & 1 for member in members):
        raise encrypted(name)
    for folder, kind in _OFFICE_FOLDERS.items():
        if any(member.filename.startswith(folder) for member in members):
            return kind
    if b"opendocument.spreadsheet" in data[:200] or suffix_of(name) == ".ods":
        return "xlsx"
    if suffix_of(name) in (".odt", ".odp", ".pages", ".numbers", ".key"):
        raise SidekickError(f"{name} must be exported as DOCX, XLSX, PPTX or PDF before it can be read.")
    raise SidekickError(f"{name} is a ZIP archive, which is unpacked only when the user attaches it.")
