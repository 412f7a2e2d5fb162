"""An answer's Markdown as HTML that runs nothing and fetches nothing, with the sandbox's files as buttons."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from itertools import pairwise
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup, escape

_FILE_NAME = r"(?<![\w./-])[\w./-]{1,200}\.[A-Za-z]\w{0,4}"
_FILE_BUTTON = Markup('<button type="button" class="file-link" data-file="{}">')
_TIMES = re.compile(r"(?<=[\w)])\*(?=[\w(])|(?<=\d)\*\*(?=\d)", re.ASCII)
_LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)


def is_web_address(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def to_html(text: str, is_file: Callable[[str], bool], names: Iterable[str] = ()) -> Markup:
    """`is_file` says whether a path is in the sandbox. `names` are paths to spot whatever characters they hold."""
    choices = "|".join([*map(re.escape, sorted(names, key=len, reverse=True)), _FILE_NAME])
    # ASCII, or a name would swallow the sentence around it in a script that is written without spaces.
    spotted = re.compile(rf"(?:{choices})(?!\.?\w)", re.ASCII)
    return Markup(_parser().render(text, {"is_file": is_file, "spotted": spotted, "closing": []}))


def _times(state: StateInline, silent: bool) -> bool:
    """A star between two operands multiplies, where CommonMark would begin or end emphasis."""
    if not (stars := _TIMES.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.pending += stars[0]
    state.pos = stars.end()
    return True


def _breaks_in_cells(state: StateCore) -> None:
    """A table's cell can break a line in no other way. Elsewhere, and in code, `<br>` stays text."""
    for opening, content in pairwise(state.tokens):
        if opening.type in ("td_open", "th_open"):
            content.children = [piece for token in content.children or [] for piece in _broken(token)]


def _broken(token: Token) -> list[Token]:
    if token.type != "text":
        return [token]
    lines = [token.copy(content=line) for line in _LINE_BREAK.split(token.content)]
    return [piece for line in lines for piece in (Token("hardbreak", "br", 0), line)][1:]


def _text(_: Any, tokens: list[Token], index: int, __: Any, env: dict[str, Any]) -> str:
    text, pieces, position = tokens[index].content, [], 0
    for match in () if env["closing"] else env["spotted"].finditer(text):
        if env["is_file"](match[0]):
            pieces += [text[position : match.start()], _FILE_BUTTON.format(match[0]), match[0], Markup("</button>")]
            position = match.end()
    return str(Markup().join([*pieces, text[position:]]))


def _code(_: Any, tokens: list[Token], index: int, __: Any, env: dict[str, Any]) -> str:
    text = tokens[index].content
    if not env["closing"] and env["is_file"](text):
        return f"{_FILE_BUTTON.format(text)}{escape(text)}</button>"
    return f"<code>{escape(text)}</code>"


def _target(address: str, env: dict[str, Any]) -> tuple[str, str]:
    """The tags around a link's words. One that leads to no site, conversation or file is only its words."""
    if is_web_address(address) or address.lower().startswith(("mailto:", "tel:")):
        return f'<a href="{escape(address)}" target="_blank" rel="noopener noreferrer">', "</a>"
    if conversation := re.fullmatch(r"/?(\?c=[\w-]+)", address, re.ASCII):
        return f'<a href="{conversation[1]}">', "</a>"
    path = unquote(address).removeprefix("sandbox:")
    path = path if env["is_file"](path) else path.removeprefix("/").removeprefix("sandbox/")
    return (str(_FILE_BUTTON.format(path)), "</button>") if env["is_file"](path) else ("", "")


def _link_open(_: Any, tokens: list[Token], index: int, __: Any, env: dict[str, Any]) -> str:
    opening, closing = _target(str(tokens[index].attrs["href"]), env)
    env["closing"].append(closing)
    return opening


def _image(_: Any, tokens: list[Token], index: int, __: Any, env: dict[str, Any]) -> str:
    """A link, since loading a picture would tell its server whatever its address holds."""
    opening, closing = ("", "") if env["closing"] else _target(str(tokens[index].attrs["src"]), env)
    return f"{opening}{escape(tokens[index].content or 'picture')}{closing}"


@cache
def _parser() -> MarkdownIt:
    # Autolinks would swallow the brackets of "Sam <sam@example.com>", and guessing takes flights.md for a site.
    parser = MarkdownIt("gfm-like", {"html": False, "breaks": True}).disable("autolink")
    parser.linkify.set({"fuzzy_link": False, "fuzzy_email": False})  # type: ignore[union-attr]
    parser.inline.ruler.before("emphasis", "times", _times)
    parser.core.ruler.push("breaks_in_cells", _breaks_in_cells)
    rules: dict[str, Callable[..., str]] = {
        "text": _text,
        "code_inline": _code,
        "image": _image,
        "link_open": _link_open,
        "link_close": lambda *given: given[-1]["closing"].pop(),
        "table_open": lambda *_: '<div class="wide" tabindex="0"><table>',
        "table_close": lambda *_: "</table></div>",
        # The page's own headings stay in order, whichever levels an answer uses.
        "heading_open": lambda _, tokens, index, *__: f'<h2 class="{tokens[index].tag}">',
        "heading_close": lambda *_: "</h2>",
    }
    for name, rule in rules.items():
        parser.add_render_rule(name, rule)
    return parser
