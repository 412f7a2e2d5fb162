"""Markdown as PowerPoint slides. Each heading of the first two levels, and each rule, begins a slide."""

import io
from collections.abc import Iterator
from typing import Any

from markdown_it.tree import SyntaxTreeNode
from pptx import Presentation
from pptx.enum.text import PP_ALIGN
from pptx.util import Pt

from sidekick_core.documents.markdown import ReadPicture, blocks_of, pieces_of
from sidekick_core.errors import SidekickError

_COVER, _CONTENT = 0, 1  # the template's layouts
_LEFT, _TOP, _WIDTH, _HEIGHT = 48, 126, 864, 380  # in points: the room under a title


def slides_file(markdown: str, read_picture: ReadPicture) -> tuple[bytes, int]:
    """The file, and its number of slides."""
    deck: Any = Presentation()
    deck.core_properties.author = deck.core_properties.last_modified_by = deck.core_properties.comments = ""
    deck.slide_width = Pt(960)  # the template is 4:3, and screens are 16:9
    for shape in (each for holder in (deck.slide_master, *deck.slide_layouts) for each in holder.shapes):
        if (frame := shape.element.spPr.xfrm) is not None:
            frame.x, frame.cx = frame.x * 4 // 3, frame.cx * 4 // 3
    slides: list[list[SyntaxTreeNode]] = [[]]
    for node in blocks_of(markdown):
        if node.tag in ("h1", "h2", "hr"):
            slides.append([])
        if node.tag != "hr":
            slides[-1].append(node)
    for nodes in filter(None, slides):
        _add_slide(deck, nodes, read_picture)
    deck.save(saved := io.BytesIO())
    return saved.getvalue(), len(deck.slides)


def _add_slide(deck: Any, nodes: list[SyntaxTreeNode], read_picture: ReadPicture) -> None:
    heading = nodes.pop(0) if nodes[0].type == "heading" else None
    figures = [each for node in nodes for each in node.walk() if each.type in ("table", "image")]
    lines = [line for node in nodes for line in _lines(node) if _plain(line[0]).strip()]
    is_cover = not deck.slides and not figures and len(lines) < 3 and all(node.tag == "p" for node in nodes)
    slide = deck.slides.add_slide(deck.slide_layouts[_COVER if is_cover else _CONTENT])
    title, body = slide.placeholders
    if heading:
        _write(title.text_frame.paragraphs[0], heading, 44 if is_cover else 32 if len(_plain(heading)) < 55 else 24)
    width = _WIDTH // max(1, len(figures) + bool(lines))  # they stand side by side
    if not is_cover:
        body.left, body.top, body.width, body.height = map(Pt, (_LEFT, _TOP, width, _HEIGHT))
    size = _size([[_plain(node)] for node, *_ in lines], width - 60, title.text)
    for number, (node, depth, mark) in enumerate(lines):
        paragraph = body.text_frame.add_paragraph() if number else body.text_frame.paragraphs[0]
        paragraph.level = min(depth, 4)
        if mark:
            (look := paragraph._pPr).append(look.makeelement(look.tag.removesuffix("pPr") + mark[0], mark[1]))
            look.attrib.update({"marL": str(Pt(28 * depth)), "indent": "0"} if mark[0] == "buNone" else {})
        _write(paragraph, node, size)
    for unused in (shape for shape in (title, body) if not shape.text):
        unused.element.getparent().remove(unused.element)
    for number, figure in enumerate(figures, bool(lines)):
        left = Pt(_LEFT + number * width)
        if figure.type == "table":
            rows = [row.children for part in figure.children for row in part.children]
            size = _size([list(map(_plain, row)) for row in rows], width / len(rows[0]) - 15, title.text, 18)
            table = slide.shapes.add_table(
                len(rows), len(rows[0]), left, Pt(_TOP), Pt(width), Pt(size * len(rows))
            ).table
            for cell, source in zip(table.iter_cells(), (cell for row in rows for cell in row), strict=True):
                _write(paragraph := cell.text_frame.paragraphs[0], source, size)
                paragraph.alignment = PP_ALIGN.RIGHT if "right" in str(source.attrs.get("style")) else None
        else:
            picture = slide.shapes.add_picture(io.BytesIO(read_picture(str(figure.attrs["src"]))), left, Pt(_TOP))
            scale = min(Pt(width) / picture.width, Pt(_HEIGHT) / picture.height)
            picture.width, picture.height = int(picture.width * scale), int(picture.height * scale)
            picture.left += (Pt(width) - picture.width) // 2


def _lines(node: SyntaxTreeNode, depth: int = 0) -> Iterator[tuple[SyntaxTreeNode, int, Any]]:
    """Each paragraph, its depth, and the element that takes the place of its bullet."""
    if node.type in ("paragraph", "heading", "fence", "code_block"):
        holder: Any = node.parent
        mark: Any = None if holder.type == "list_item" else ("buNone", {})
        if not mark and holder.parent.type == "ordered_list":
            mark = ("buAutoNum", {"type": "arabicPeriod", "startAt": str(holder.parent.attrs.get("start", 1))})
        yield node, max(0, depth - 1), mark
    elif node.type != "table":
        for child in node.children:
            yield from _lines(child, depth + (child.type == "list_item"))


def _plain(node: SyntaxTreeNode) -> str:
    return "".join(text for text, _ in pieces_of(node))


def _write(paragraph: Any, node: SyntaxTreeNode, size: int) -> None:
    for text, marks in pieces_of(node):
        for number, line in enumerate(text.split("\n")):
            if number:
                paragraph.add_line_break()
            (run := paragraph.add_run()).text = line
            run.font.size, run.font.bold, run.font.italic = Pt(size), "strong" in marks or None, "em" in marks or None
            run.hyperlink.address = marks.get("a")
            if "s" in marks:
                run.font._element.set("strike", "sngStrike")


def _size(rows: list[list[str]], width: float, title: str, largest: int = 24) -> int:
    """The largest at which these rows of cells fit, by an estimate, since PowerPoint lets text run off a slide."""
    for size in range(largest, 11, -2):
        lines = sum(max(int(len(cell) * size * 0.46 / width) + cell.count("\n") + 1 for cell in row) for row in rows)
        if lines * size * 1.2 + len(rows) * 7 <= _HEIGHT:
            return size
    raise SidekickError(f"The slide “{title}” holds too much to be read. Split it with another heading.")
