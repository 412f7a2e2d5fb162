"""The user's mcp.json, in the form that other MCP clients use."""

import hashlib
import json
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, Field, ValidationError, model_validator

from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings
from sidekick_core.text import decode

MAX_BYTES = 1_000_000

_STRING = r'"(?:[^"\\\n]|\\.)*"?'
_EXPECTED = {
    "args": 'a list of texts, such as ["--port", "8000"]',
    "env": 'an object of texts, such as {"TOKEN": "…"}',
    "headers": 'an object of texts, such as {"Authorization": "Bearer …"}',
    "safe": "true, false or a list of tool names",
    "disabled": "true or false",
}


def _expand(text: str) -> str:
    def setting(match: re.Match[str]) -> str:
        if (value := Settings.current().values.get(match[1], match[2])) is None:
            raise ValueError(f"uses {match[0]}, which is not set in the environment or .env")
        return value

    return re.sub(r"\$\{(?:env:)?([\w:-]+?)(?::-([^}]*))?\}", setting, text)


def _path_like(text: str) -> str:
    if re.match(r"[A-Za-z]:[\b\f\n\r\t]", text):
        raise ValueError("holds a Windows path with single backslashes: write each as \\\\ or /")
    return str(Path(text).expanduser()) if re.match(r"~[/\\]|~$", text) else text


# People write ports and switches without quotes.
Text = Annotated[
    str,
    BeforeValidator(lambda value: json.dumps(value) if isinstance(value, int | float) else value),
    AfterValidator(_expand),
    AfterValidator(_path_like),
]
Trimmed = Annotated[Text, AfterValidator(str.strip)]


class ServerEntry(BaseModel, frozen=True):
    """Fields that only other clients know are ignored."""

    type: str = Field("", validation_alias=AliasChoices("type", "transport"))
    command: Trimmed = ""
    args: list[Text] = []
    env: dict[str, Text] = {}
    cwd: Text = ""
    url: Trimmed = Field("", validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    headers: dict[str, Text] = {}
    safe: bool | list[str] = False
    disabled: bool = False

    @model_validator(mode="after")
    def _has_one_way_in(self) -> "ServerEntry":
        if bool(self.command) == bool(self.url):
            raise ValueError("needs either “command” or “url”")
        if self.url and not re.match(r"(?i)https?://\S", self.url):
            raise ValueError("has a “url” that does not start with https:// or http://")
        if not re.fullmatch(r"(?i)|stdio|local|remote|(streamable[-_]?)?http", self.type):
            raise ValueError(f"has the type “{self.type}”, but Sidekick speaks only “stdio” and streamable “http”")
        return self

    @property
    def connection(self) -> str:
        """Equal for two entries that lead to the same server."""
        return self.model_dump_json(exclude={"safe"})

    def is_safe(self, tool: str) -> bool:
        return self.safe if isinstance(self.safe, bool) else tool in self.safe


@dataclass
class Config:
    servers: dict[str, ServerEntry] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    disabled: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Report:
    """How the last start of a server went."""

    entry: ServerEntry
    tools: dict[str, str]  # name and description
    problem: str
    needs_sign_in: bool = False


reports: dict[str, Report] = {}
sign_in_links: dict[str, str] = {}  # by server, while its sign-in waits for the user


def config_path() -> Path:
    return Settings.current().home / "mcp.json"


def state_path(about: str, suffix: str) -> Path:
    """A file of ours about one server. Its name is a digest, since an address may hold a key."""
    folder = Settings.current().home / "mcp"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder / f"{hashlib.sha256(about.encode()).hexdigest()[:24]}{suffix}"


def tokens_path(url: str) -> Path:
    return state_path(url, ".json")


def read_config() -> Config:
    """A faulty entry is reported, and costs only its own server."""
    try:
        entries = _entries(config_path())
    except SidekickError as error:
        return Config(problems=[f"mcp.json {error}"])
    config = Config()
    for name, entry in entries.items():
        if isinstance(entry, dict) and (entry.get("disabled") is True or entry.get("enabled") is False):
            config.disabled.append(name)
            continue
        try:
            given = {key: value for key, value in entry.items() if value is not None} if isinstance(entry, dict) else 0
            if (server := ServerEntry.model_validate(given)).disabled:
                config.disabled.append(name)
            else:
                config.servers[name] = server
        except ValidationError as error:
            config.problems.append(f"In mcp.json, {_explain(name, error)}.")
    return config


def _explain(server: str, error: ValidationError) -> str:
    fault = error.errors()[0]
    place = f"“{fault['loc'][0]}” of “{server}”" if fault["loc"] else f"“{server}”"
    if fault["type"] == "value_error":
        return f"{place} {fault['ctx']['error']}"
    expected = _EXPECTED.get(str(fault["loc"][0]), "text") if fault["loc"] else "an object with “command” or “url”"
    return f"{place} must be {expected}"


def _entries(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise SidekickError("is larger than 1 MB.")
        text = decode(path.read_bytes(), declared="cp1252")
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise SidekickError(f"cannot be read: {error.strerror}.") from error
    # Editors that share this format allow comments and trailing commas. Blanking them keeps the line numbers.
    for extra in (r"//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)", r",(?=\s*[\]}])"):
        text = re.sub(f"({_STRING})|{extra}", lambda match: match[1] or re.sub(r"\S", " ", match[0]), text)
    if not text.strip():
        return {}
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise SidekickError(f"has a mistake at line {error.lineno}, column {error.colno}: {_hint(error)}.") from error
    except RecursionError:
        raise SidekickError("is nested too deeply.") from None
    entries = document.get("mcpServers", document.get("servers")) if isinstance(document, dict) else None
    if not isinstance(entries, dict) and document != {}:
        raise SidekickError('must have the form {"mcpServers": {"name": {"command": …}}}.')
    return entries or {}


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if repeated := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise SidekickError(f"has “{repeated[0]}” twice in one object. Remove or rename one.")
    return dict(pairs)


def _hint(error: json.JSONDecodeError) -> str:
    if "escape" in error.msg:
        return "write each backslash as \\\\, or use /"
    if error.doc[error.pos : error.pos + 1] in ("“", "”", "‘", "'"):
        return 'use straight double quotes (")'
    if error.doc.startswith("```", error.pos):
        return "remove the ``` lines"
    return error.msg.lower().removesuffix(" at")
