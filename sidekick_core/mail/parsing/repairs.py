"""Headers that break the grammar, mended as mail programs mend them. The standard parser would drop what follows."""

import re
from email.utils import quote

_HEAD = re.compile(rb"(?:[^\r\n].*\n)*+")
_FIELD = re.compile(rb"([!-9;-~]+)[ \t]*:")
_PARAMETER = re.compile(r'([\w*-]+)\s*=\s*("(?:[^"\\]|\\.)*"?|[^;]*)')
_TYPE = re.compile(r"\s*[\w.+-]+(?:/[\w.+-]+)?(?![\w./+-]|\s*=)")
_COMMENT = re.compile(r"\s+\([^()]*\)$")


def with_sound_head(raw: bytes) -> bytes:
    """A space may stand before a colon, and a line between two headers is the rest of the first."""
    raw = raw.lstrip(b"\r\n") if _FIELD.match(raw.lstrip(b"\r\n")) else raw
    head = _HEAD.match(raw)
    lines = head[0].splitlines(keepends=True) if head else []
    fields = [number for number, line in enumerate(lines) if _FIELD.match(line)]
    if not (head and fields) or fields[0] > lines[0].startswith(b"From "):  # an mbox's own line may come first
        return raw
    for number in range(fields[0], fields[-1] + 1):
        if field := _FIELD.match(line := lines[number]):
            lines[number] = field[1] + line[field.end() - 1 :]
        elif not line.startswith((b" ", b"\t")):
            lines[number] = b" " + line
    return b"".join(lines) + raw[head.end() :]


def with_quoted_parameters(value: str) -> str:
    """For Content-Type and Content-Disposition, whose unquoted values would end at the first space or "="."""
    kind = _TYPE.match(value)
    parameters = [_quoted(*found) for found in _PARAMETER.findall(value, kind.end() if kind else 0)]
    return "; ".join([kind[0].strip() if kind else "", *parameters])


def _quoted(name: str, value: str) -> str:
    if name.endswith("*"):  # in percent-encoding, which takes no quotes
        return f"{name}={value.strip().strip(chr(34)).replace(' ', '%20')}"
    if value.startswith('"'):
        return f"{name}={value}"
    value = value.strip() if "name" in name.lower() else _COMMENT.sub("", value.strip())
    return f'{name}="{quote(value)}"'
