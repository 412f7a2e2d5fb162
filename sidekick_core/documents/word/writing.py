"""Markdown as a Word document with real headings, lists, tables and links."""

import io
from datetime import UTC, datetime
from typing import Any

from docx import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt, RGBColor
from markdown_it.tree import SyntaxTreeNode

from sidekick_core.documents.markdown import ReadPicture, blocks_of, pieces_of

_INK, _LINK = RGBColor(0x1F, 0x2A, 0x3C), RGBColor(0x1A, 0x56, 0xB8)
_TEXT_WIDTH = Inches(6.25)  # fits both A4 and Letter
_ALIGNMENTS = {"text-align:right": WD_ALIGN_PARAGRAPH.RIGHT, "text-align:center": WD_ALIGN_PARAGRAPH.CENTER}


def word_file(markdown: str, read_picture: ReadPicture) -> bytes:
    writer = _Writer(read_picture)
    for node in blocks_of(markdown):
        writer.block(node)
    writer.document.save(saved := io.BytesIO())
    return saved.getvalue()


class _Writer:
    def __init__(self, read_picture: ReadPicture) -> None:
        self._read_picture = read_picture
        self.document: Any = Document()
        properties = self.document.core_properties
        properties.author = properties.comments = ""  # the template names the library
        properties.created = properties.modified = datetime.now(UTC)
        section: Any = self.document.sections[0]
        section.left_margin = section.right_margin = (section.page_width - _TEXT_WIDTH) // 2
        normal = self.document.styles["Normal"]
        normal.font.name, normal.font.size = "Calibri", Pt(11)
        normal.paragraph_format.space_after, normal.paragraph_format.line_spacing = Pt(8), 1.1
        for level, size in enumerate((18, 14, 12, 11, 11, 11), 1):
            heading = self.document.styles[f"Heading {level}"]
            heading.font.size, heading.font.color.rgb = Pt(size), _INK
            heading.paragraph_format.space_before, heading.paragraph_format.space_after = Pt(size), Pt(4)

    def block(self, node: SyntaxTreeNode, style: str | None = None, depth: int = 0) -> None:
        if node.type in ("bullet_list", "ordered_list"):
            self._list(node, depth)
        elif node.type == "blockquote":
            for child in node.children:
                self.block(child, "Quote", depth)
        elif node.type == "table":
            self._table(node)
        else:
            name = f"Heading {node.tag[1]}" if node.type == "heading" else style
            self._inline(self.document.add_paragraph(style=name), node)

    def _list(self, node: SyntaxTreeNode, depth: int) -> None:
        level = ("", " 2", " 3")[min(depth, 2)]
        style = ("List Number" if node.type == "ordered_list" else "List Bullet") + level
        count = self._new_count(style, int(node.attrs.get("start", 1))) if node.type == "ordered_list" else None
        for item in node.children:
            paragraph = self.document.add_paragraph(style=style)
            if count:
                paragraph._p.get_or_add_pPr().get_or_add_numPr().get_or_add_numId().val = count
            for child in item.children:
                if child is item.children[0] and child.type == "paragraph":
                    self._inline(paragraph, child)
                else:
                    self.block(child, "List Continue" + level, depth + 1)

    def _new_count(self, style: str, start: int) -> int:
        """Word would go on counting from the list before."""
        numbering = self.document.part.numbering_part.element
        shared = numbering.num_having_numId(self.document.styles[style].element.pPr.numPr.numId.val)
        count = numbering.add_num(shared.abstractNumId.val)
        count.add_lvlOverride(ilvl=0).add_startOverride(start)
        return int(count.numId)

    def _table(self, node: SyntaxTreeNode) -> None:
        rows = [row for part in node.children for row in part.children]
        table = self.document.add_table(rows=0, cols=len(rows[0].children), style="Table Grid")
        for row in rows:
            for cell, source in zip(table.add_row().cells, row.children, strict=True):
                paragraph = cell.paragraphs[0]
                paragraph.alignment = _ALIGNMENTS.get(str(source.attrs.get("style")))
                paragraph.paragraph_format.space_before = paragraph.paragraph_format.space_after = Pt(2)
                self._inline(paragraph, source)
        table.rows[0]._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))  # repeated on each page
        self.document.add_paragraph().paragraph_format.space_after = Pt(0)

    def _inline(self, paragraph: Any, node: SyntaxTreeNode) -> None:
        for text, marks in (piece for piece in pieces_of(node) if piece[0] or "img" in piece[1]):
            font = (run := paragraph.add_run(text)).font
            font.bold = "strong" in marks or "th" in marks or None
            font.italic, font.strike = "em" in marks or None, "s" in marks or None
            if "code" in marks:
                font.name = "Consolas"
            if "img" in marks:
                picture = run.add_picture(io.BytesIO(self._read_picture(marks["img"])))
                if picture.width > _TEXT_WIDTH:
                    picture.width, picture.height = _TEXT_WIDTH, picture.height * _TEXT_WIDTH // picture.width
            if "a" in marks:
                font.underline, font.color.rgb = True, _LINK
                relation = paragraph.part.relate_to(marks["a"], RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
                paragraph._p.append(link := OxmlElement("w:hyperlink", {qn("r:id"): relation}))
                link.append(run._r)
