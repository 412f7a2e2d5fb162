"""The numbers that Word puts before headings and clauses. The file holds only the rules for them."""

import re
from collections import defaultdict
from typing import Any

from sidekick_core.documents.office import Package

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9, "v": 5}


def numbers(package: Package) -> dict[Any, str]:
    """For each numbered paragraph of the body, its label, such as “2.1” or “(b)”. Bullets are left out."""
    roots = list(map(package.xml, package.related(package.main, "numbering", "styles").values()))
    lists, schemes, styles = (
        {each.get(W + key): each for root in roots for each in root.iterfind(W + tag)}
        for tag, key in (("num", "numId"), ("abstractNum", "abstractNumId"), ("style", "styleId"))
    )
    counts: defaultdict[Any, dict[int, int]] = defaultdict(dict)  # lists of one scheme count on together
    labels, begun = {}, set()
    for paragraph in package.xml(package.main).iter(W + "p"):
        sources = [paragraph, styles.get(_value(paragraph, "pPr", "pStyle"))]
        while len(sources) < 20:
            sources.append(styles.get(_value(sources[-1], "basedOn")))
        number, level = (
            next(filter(None, (_value(each, "pPr", "numPr", key) for each in sources)), "0")
            for key in ("numId", "ilvl")
        )
        scheme = schemes.get(_value(lists.get(number), "abstractNumId"))
        if link := _value(scheme, "numStyleLink"):
            scheme = schemes.get(_value(lists.get(_value(styles.get(link), "pPr", "numPr", "numId")), "abstractNumId"))
        is_gone = paragraph.find(f"{W}pPr/{W}rPr/{W}del") is not None or any(
            True for _ in paragraph.iterancestors("{*}Fallback")
        )
        if scheme is None or is_gone:
            continue
        rules = {int(each.get(W + "ilvl")): each for each in (*scheme.iter(W + "lvl"), *lists[number].iter(W + "lvl"))}
        depth, count = int(level), counts[scheme]
        for each in range(9):
            start = int(_value(rules.get(each), "start") or 0)
            if each > depth:
                count.pop(each, None)
            elif each in count:
                count[each] += each == depth
            else:
                count[each] = start
        if (number, level) not in begun:
            begun.add((number, level))
            count[depth] = int(
                _value(lists[number], f"lvlOverride[@{W}ilvl='{level}']", "startOverride") or count[depth]
            )
        if (rule := rules.get(depth)) is not None and _value(rule, "numFmt") != "bullet":
            label, is_legal = _value(rule, "lvlText"), rule.find(W + "isLgl") is not None
            for each, value in count.items():
                label = label.replace(
                    f"%{each + 1}", _spelled(value, "" if is_legal else _value(rules.get(each), "numFmt"))
                )
            labels[paragraph] = label.strip()
    return {paragraph: label for paragraph, label in labels.items() if label}


def _value(node: Any, *path: str) -> str:
    found = None if node is None else node.find("/".join(W + tag for tag in path))
    return "" if found is None else str(found.get(W + "val", ""))


def _spelled(number: int, style: str) -> str:
    text = {"none": "", "decimalZero": f"{number:02}"}.get(style, str(number))
    if style.endswith("Letter"):
        text = chr(97 + (number - 1) % 26) * ((number - 1) // 26 + 1)
    elif style.endswith("Roman"):
        text = ""
        for letters, worth in (_ROMAN | {"iv": 4, "i": 1}).items():
            text, number = text + letters * (number // worth), number % worth
    return text.upper() if style.startswith("upper") else text


def without_numbers(markdown: str, labels: set[str]) -> str:
    """Its lines without a label at their start. A new clause's label counts too, if it has the shape of the others."""
    shapes = set(map(re.escape, labels))
    for kind in (r"\d+", r"\b(?:[a-z]|[ivx]+)\b", r"\b(?:[A-Z]|[IVX]+)\b"):
        shapes |= {kind.join(map(re.escape, re.split(kind, label))) for label in labels if not label.isalnum()}
    return re.sub(rf"(?m)^([#| ]*)(?:{'|'.join(shapes) or '(?!)'}) +", r"\1", markdown)
