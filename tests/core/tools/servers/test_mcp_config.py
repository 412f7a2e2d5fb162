import json
from pathlib import Path

import pytest

from sidekick_core.tools.servers.config import ServerEntry, config_path, read_config

ENTRY = {"command": "uvx", "args": ["café", "https://a.example/*,]", "8000"], "env": {"DEBUG": "true"}}
CLEAN = json.dumps({"mcpServers": {"notes": ENTRY}}, indent=2, ensure_ascii=False)


def read(content):
    config_path().write_bytes(content.encode() if isinstance(content, str) else content)
    return read_config()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace('"uvx"', '" uvx "'),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace('"uvx",', '"uvx", // the "runner\n /* of\n tools */').replace('"true"', '"true", // last\n'),
        CLEAN.replace('"8000"', "8000,").replace('"true"', "true"),
        CLEAN.replace('"uvx"', '"${SIDEKICK_RUNNER:-uvx}"'),
        json.dumps({"servers": {"notes": {**ENTRY, "cwd": None, "autoApprove": ["x"]}, "off": {"disabled": True}}}),
    ],
)
def test_the_file_as_people_save_it(content):
    config = read(content)
    assert (config.servers, config.problems) == ({"notes": ServerEntry(**ENTRY)}, [])
    assert config.servers["notes"].args == ENTRY["args"]


@pytest.mark.parametrize("content", ["", "{}", "// nothing yet\n", '{"mcpServers": {}}'])
def test_an_empty_file_is_no_problem(content):
    assert read(content).problems == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("/* a\nb */" + CLEAN.replace('"uvx",', '"uvx"'), "line 6, column 7: expecting ',' delimiter"),
        (CLEAN.replace("uvx", r"C:\Users\uvx"), "line 4, column 21: write each backslash as"),
        (CLEAN.replace('"uvx"', "“uvx”"), "line 4, column 18: use straight double quotes"),
        (json.dumps({"notes": ENTRY}), '{"mcpServers"'),
        ('{"mcpServers": {"a": {"safe": false, "safe": true}}}', "“safe” twice"),
        (f"```json\n{CLEAN}\n```", "remove the ``` lines"),
        ("[" * 100_000, "nested too deeply"),
        (" " * 1_000_001, "larger than 1 MB"),
    ],
    ids=range(8),
)
def test_a_broken_file_says_where(content, message):
    assert message in read(content).problems[0]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"comand": "uvx"}, "“bad” needs either “command” or “url”"),
        ({"command": "uvx", "args": "a b"}, "“args” of “bad” must be a list"),
        ({"command": "C:\new\tool.exe"}, "“command” of “bad” holds a Windows path with single backslashes"),
        ({"command": "uvx", "safe": "search"}, "“safe” of “bad” must be true, false or a list"),
        ({"command": "uvx", "env": {"A": "${SIDEKICK_UNSET}"}}, "uses ${SIDEKICK_UNSET}, which is not set"),
        ({"url": "example.org/mcp"}, "does not start with https://"),
        ({"url": "https://example.org/sse", "type": "sse"}, "has the type “sse”"),
        ("uvx", "“bad” must be an object"),
    ],
)
def test_a_faulty_entry_costs_only_itself(mcp_json, entry, message):
    mcp_json(bad=entry, good={"command": "~/bin/tool"})
    config = read_config()
    assert message in config.problems[0]
    assert [server.command for server in config.servers.values()] == [str(Path.home() / "bin" / "tool")]
