"""Markdown as the makers of Word files and of slides need it."""

import re
from collections.abc import Callable, Iterator

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

ReadPicture = Callable[[str], bytes]  # from a picture's address in the text, to a PNG or JPEG
LINK = re.compile("https?://|mailto:|tel:", re.IGNORECASE)


def blocks_of(markdown: str) -> list[SyntaxTreeNode]:
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    return SyntaxTreeNode(parser.parse(re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", "", markdown))).children


def pieces_of(node: SyntaxTreeNode) -> Iterator[tuple[str, dict[str, str]]]:
    """Each piece of text, with the tags around it, such as "em". Those of a link and a picture hold its address."""
    address = str(node.attrs.get("href") or node.attrs.get("src") or "")
    marks = {} if node.tag == "a" and not LINK.match(address) else {node.tag: address}
    if node.tag == "img":
        yield "", marks
    elif node.children:
        yield from ((text, marks | inner) for child in node.children for text, inner in pieces_of(child))
    else:  # a letter's address and signature are typed with single line breaks, and must keep them
        yield "\n" if node.type.endswith("break") else re.sub(r"<br ?/?>", "\n", node.content.rstrip("\n")), marks
