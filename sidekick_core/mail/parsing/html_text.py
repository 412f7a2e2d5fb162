"""HTML mail as text with its links and quotations."""

import re
from typing import Any

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

MAX_CHARACTERS = 3_000_000
TOO_LONG = f"[This HTML is too long to read: the limit is {MAX_CHARACTERS:,} characters.]"
_HIDDEN = re.compile(r"display\s*:\s*none", re.IGNORECASE)


class _MailConverter(MarkdownConverter):
    """Mail is laid out with nested tables, so a row becomes a plain line."""

    def convert_table(self, el: Tag, text: str, parent_tags: Any) -> str:
        return f"\n{text}\n"

    def convert_tr(self, el: Tag, text: str, parent_tags: Any) -> str:
        return f"\n{text.strip(' |')}\n"

    def convert_td(self, el: Tag, text: str, parent_tags: Any) -> str:
        return f"{text.strip()} | "

    convert_th = convert_td

    def convert_img(self, el: Tag, text: str, parent_tags: Any) -> str:
        return str(el.get("alt", ""))

    def convert_a(self, el: Tag, text: str, parent_tags: Any) -> str:
        target = str(el.get("href", "")).strip().removeprefix("mailto:")
        is_useful = text.strip() and target != text.strip() and ("://" in target or "@" in target)
        return f"{text} <{target}>" if is_useful else text

    def convert_s(self, el: Tag, text: str, parent_tags: Any) -> str:
        return f"~~{text}~~" if text.strip() else text

    convert_strike = convert_s


def html_to_text(html: str) -> str:
    html = re.sub(r"data:image/[\w.+-]+;base64,[\w+/=\s]*", "", html)
    if len(html) > MAX_CHARACTERS:
        return TOO_LONG
    soup = BeautifulSoup(html, "lxml")
    for unseen in [*soup.find_all(["title", "script", "style"]), *soup.find_all(style=_HIDDEN)]:
        unseen.extract()
    for layout in soup.find_all(["td", "th"]):
        if layout.find(["table", "p", "div", "br", "blockquote"]):
            layout.name = "div"  # the converter would run the blocks inside a cell together
    converter = _MailConverter(
        strip=["b", "strong", "i", "em"], heading_style="atx", escape_asterisks=False, escape_underscores=False
    )
    try:
        text = converter.convert_soup(soup)
    except RecursionError:  # hundreds of tags that were never closed
        text = soup.get_text("\n")
    # Zero-width spacers pad a newsletter's preview, but inside a word they belong to its spelling.
    return re.sub(r"(?<!\S)[\u200c\u200d]+", "", text)
