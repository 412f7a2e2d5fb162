"""write_file: a new text or document, or one passage replaced."""

import posixpath
from collections import Counter
from urllib.parse import unquote

from sidekick_core.abilities import result
from sidekick_core.conversation.events import Args, Effect
from sidekick_core.documents.formats import NOT_TEXT, TABLE_SUFFIXES, explained, kind_of, suffix_of
from sidekick_core.documents.passages import word_count
from sidekick_core.documents.pictures import plain_picture
from sidekick_core.documents.reading import to_text
from sidekick_core.documents.text_edits import replaced, rewritten
from sidekick_core.errors import SidekickError
from sidekick_core.privacy.detection import digits_of, hide_keys, replace_private
from sidekick_core.settings import Settings
from sidekick_core.text import decode, shorten
from sidekick_core.tools.printing import print_pdf
from sidekick_core.workspace.sandbox import MAX_FILE_BYTES, Sandbox, size_in_words

_PROSE = (".md", ".txt")
_FROM_MARKDOWN = (".pdf", ".docx", ".pptx")
_HIDDEN_KEY = "[secret]"


def write_file(sandbox: Sandbox, path: str, content: str, replace: str = "", *, encoding: str = "") -> tuple[str, Args]:
    """Write text, or .pdf, .docx, .pptx from Markdown. To edit, replace: the exact old text."""
    name, existed = sandbox.name_of(path), sandbox.resolve(path).is_file()
    sandbox.check_writable(path, len(content))
    if (suffix := suffix_of(name)) in NOT_TEXT and (suffix not in _FROM_MARKDOWN or replace):
        raise SidekickError(
            f"A {suffix} file cannot be edited. Write all of it again, or use fill_pdf in run_python for a form."
            if suffix in _FROM_MARKDOWN
            else f"write_file cannot make {suffix} files. It writes text, and .docx, .pptx or .pdf from Markdown. In "
            "run_python, write_table makes a .xlsx, set_cells changes one, and chart makes a .png."
        )
    if replace and not existed:  # and no word of the other files, since this tool's results do not count as private
        raise SidekickError(f"There is no file {name}, so there is nothing to replace.")
    if not replace and suffix in _FROM_MARKDOWN:
        data, size = _document(sandbox, name, content)  # which may take a minute, so not under the lock
        lost = "Its former layout is gone, which replace would have kept." if suffix == ".docx" and existed else ""
        sandbox.check_seen(name)
        return saved(sandbox, path, data, size, lost)
    with sandbox.lock:
        if not replace:
            sandbox.check_seen(name)
            data = _text_file(sandbox, name, content, encoding)
        elif (data := _edited(old := sandbox.read(name), name, replace, content, encoding)) == old:
            raise SidekickError(f"{name} is unchanged: the new text comes to the same as the old.")
        elif kind_of(old, name) == "docx":
            return saved(sandbox, path, data, "one passage", _read_back(old, data, name), private=True)
        if suffix in _PROSE:
            return saved(sandbox, path, data, f"{word_count(decode(data))} words")
        return saved(sandbox, path, data, "one passage" if replace else size_in_words(len(data)))


def writes(args: Args) -> Effect:
    return Effect(kind="file", action="write", target=args["path"])


def saved(sandbox: Sandbox, path: str, data: bytes, size: str, *notes: str, **facts: bool) -> tuple[str, Args]:
    existed, name = sandbox.resolve(path).is_file(), sandbox.write(path, data)
    said = f"Updated {name} ({size}). The user can undo this." if existed else f"Created {name} ({size})."
    if suffix_of(name) == ".pdf":
        said += " read_file with page= shows how it looks."
    return result(" ".join([said, *filter(None, notes)]), files=[name], effects=[writes({"path": name})], **facts)


def _read_back(old: bytes, new: bytes, name: str) -> str:
    """The changed lines, as another library reads them."""
    before, after = (Counter(to_text(data, name).splitlines()) for data in (old, new))
    lines = "\n".join(filter(None, after - before))
    return f"It now reads:\n{shorten(lines, 600)}" if lines else ""


def _document(sandbox: Sandbox, name: str, content: str) -> tuple[bytes, str]:
    def read_picture(source: str) -> bytes:
        """Beside the document, as in Markdown, or else by its path in the sandbox."""
        if "//" in (source := unquote(source)):
            raise SidekickError(f"Only the user's pictures can go into a document, not {source}. Link to it instead.")
        beside = posixpath.join(posixpath.dirname(name), source)
        data = sandbox.read(beside if sandbox.resolve(beside).is_file() else source)
        return data if (suffix_of(source), suffix_of(name)) == (".svg", ".pdf") else plain_picture(data, source)

    if suffix_of(name) == ".docx":
        from sidekick_core.documents.word.writing import word_file

        return word_file(content, read_picture), f"{word_count(content)} words"
    if suffix_of(name) == ".pptx":
        from sidekick_core.documents.slides import slides_file

        data, count = slides_file(content, read_picture)
        return data, f"slides: {count}"
    from sidekick_core.documents.pdf.layout import pdf_file

    return pdf_file(content, name, read_picture, print_pdf)


def _text_file(sandbox: Sandbox, name: str, content: str, encoding: str) -> bytes:
    secrets = Settings.current().secrets

    def as_seen(line: str) -> str:
        """The model is shown no key, and one placeholder for every spelling of an address or a card number."""
        return replace_private(
            hide_keys(line, secrets), lambda kind, it: unquote(it).lower() if kind == "email" else digits_of(it)
        )

    if encoding:
        try:
            return content.encode(encoding)
        except (LookupError, UnicodeError):
            raise SidekickError(f"The text cannot be written in {encoding}. utf-8 holds any text.") from None
    path = sandbox.resolve(name)
    old = sandbox.read(name) if path.is_file() and path.stat().st_size <= MAX_FILE_BYTES else b""
    # Excel reads a table's accents correctly only after a byte-order mark.
    marked = suffix_of(name) in TABLE_SUFFIXES and not content.isascii()
    kept = None if not old or (marked and old.isascii()) else rewritten(old, name, content, as_seen)
    data = kept or content.encode("utf-8-sig" if marked else "utf-8", errors="replace")
    if data.count(_HIDDEN_KEY.encode()) > old.count(_HIDDEN_KEY.encode()) and any(s.encode() in old for s in secrets):
        raise SidekickError(f"{_HIDDEN_KEY} stands for a key in {name}. Leave its line alone, and use replace.")
    return data


def _edited(data: bytes, name: str, old: str, new: str, encoding: str) -> bytes:
    if (kind := kind_of(data, name)) in ("text", "html"):
        return replaced(data, name, old, new, encoding)
    if kind != "docx":
        raise SidekickError(f"replace works on text and Word files only. Write all of {name} again, without replace.")
    from sidekick_core.documents.word.editing import edited_word_file

    with explained(name):
        return edited_word_file(data, name, old, new)
