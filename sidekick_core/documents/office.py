"""A DOCX or XLSX file as its XML parts, so that an edit leaves every part that it does not touch byte for byte."""

import io
import posixpath
import secrets
import zipfile
from collections.abc import Iterator
from typing import Any

from lxml import etree

RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
RELATION_ID = f"{{{RELATIONSHIPS}}}id"
KEEP_SPACES = "{http://www.w3.org/XML/1998/namespace}space"
_NO_RELATIONS = b'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"/>'


def element(parent: Any, tag: str, /, **attributes: str) -> Any:
    """A new last child, in its parent's namespace."""
    return etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, tag), attributes)


def tag_of(node: Any) -> str:
    return str(node.tag).rpartition("}")[2]


class Package:
    def __init__(self, data: bytes) -> None:
        archive = zipfile.ZipFile(io.BytesIO(data))
        self._archive, self._new = archive, dict[str, bytes]()
        self._parsed: dict[str, tuple[Any, bytes]] = {}
        self._names = dict.fromkeys(archive.namelist())

    def __contains__(self, part: str) -> bool:
        return part in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def read(self, part: str) -> bytes:
        if part not in self._new and part not in self._archive.NameToInfo:
            raise zipfile.BadZipFile(f"{part} is missing")
        return self._new.get(part) or self._archive.read(part)

    def xml(self, part: str) -> Any:
        """The part's root. Changes to it are saved."""
        if part not in self._parsed:
            root = etree.fromstring(self.read(part), etree.XMLParser(resolve_entities=False))
            self._parsed[part] = (root, _written(root))
        return self._parsed[part][0]

    def add(self, part: str, content: bytes, content_type: str = "") -> None:
        self._new[part], self._names[part] = content, None
        if content_type:
            element(self.xml("[Content_Types].xml"), "Override", PartName=f"/{part}", ContentType=content_type)

    def remove(self, part: str) -> None:
        self._names.pop(part, None)
        types = self.xml("[Content_Types].xml")
        types[:] = [each for each in types if each.get("PartName") != f"/{part}"]

    def relations(self, part: str) -> list[Any]:
        return list(self.xml(_relations_of(part))) if _relations_of(part) in self else []

    def related(self, part: str, *kinds: str) -> dict[str, str]:
        """By relation id, the parts of these kinds that a part refers to. The part "" is the package itself."""
        return {
            each.get("Id"): posixpath.normpath(posixpath.join("/", posixpath.dirname(part), each.get("Target")))[1:]
            for each in self.relations(part)
            if each.get("Type").rpartition("/")[2] in kinds
        }

    def relate(self, part: str, kind: str, target: str, **attributes: str) -> str:
        if _relations_of(part) not in self:
            self.add(_relations_of(part), _NO_RELATIONS)
        attributes |= {"Id": f"rId{secrets.token_hex(8)}", "Type": f"{RELATIONSHIPS}/{kind}", "Target": target}
        return str(element(self.xml(_relations_of(part)), "Relationship", **attributes).get("Id"))

    @property
    def main(self) -> str:
        return next(iter(self.related("", "officeDocument").values()), "word/document.xml")

    def saved(self) -> bytes:
        changed = {part: now for part, (root, was) in self._parsed.items() if (now := _written(root)) != was}
        with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for part in self._names:
                archive.writestr(part, changed.get(part) or self.read(part))
        return file.getvalue()


def _relations_of(part: str) -> str:
    return posixpath.join(posixpath.dirname(part), "_rels", f"{posixpath.basename(part)}.rels")


def _written(root: Any) -> bytes:
    return bytes(etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True))
