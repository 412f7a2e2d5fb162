"""Play the model for `python -m bench.errands --relay DIR`. It needs only the standard library.

    python relay_client.py DIR/worker             print the waiting request
    python relay_client.py DIR/worker --reply     send the JSON on stdin, then wait for the next request and print it
    python relay_client.py DIR/worker --whole     print the waiting request with nothing left out, for a new player

DIR/judge is the evaluator's channel, and DIR alone means DIR/worker. A reply is
{"text": "...", "calls": [{"name": "...", "arguments": {...}}]} with either key, or the object that a schema asks for.
"""

import argparse
import json
import sys
import time
from contextlib import suppress
from pathlib import Path

WAIT_SECONDS = 540  # a player's shell gives up on a command at some point
SILENT_SECONDS = 120  # a suite that has not touched its marker for this long was killed
FINISHED = "The suite has finished."
_TYPES = {"object": dict, "array": list, "string": str, "boolean": bool}
_CALL = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "arguments": {"type": "object"}},
    "required": ["name"],
}
_REPLY = {"type": "object", "properties": {"text": {"type": "string"}, "calls": {"type": "array", "items": _CALL}}}


def load(path):
    """The JSON in a file, or None where there is no such file."""
    with suppress(FileNotFoundError):
        return json.loads(path.read_text(encoding="utf-8"))
    return None


def save(path, value):
    """The other side never sees half a file."""
    draft = path.with_name(f"{path.name}.part")
    draft.write_text(json.dumps(value), encoding="utf-8")
    draft.replace(path)


def check(value, schema, place="The reply"):
    if not isinstance(value, _TYPES.get(schema.get("type"), object)):
        raise ValueError(f"{place} must be a JSON {schema['type']}.")
    if value not in schema.get("enum", [value]):
        raise ValueError(f"{place} must be one of: {', '.join(schema['enum'])}.")
    if known := schema.get("properties"):
        if missing := [key for key in schema.get("required", []) if key not in value]:
            raise ValueError(f"{place} lacks {', '.join(missing)}.")
        for key, part in value.items():
            if key not in known:
                raise ValueError(f"{place} has the unknown key {key}. Its keys are: {', '.join(known)}.")
            check(part, known[key], f"“{key}”")
    for item in value if "items" in schema else []:
        check(item, schema["items"], f"Each item of {place}")


def _compact(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _standing_parts(request):
    system = [message["text"] for message in request["messages"] if message["role"] in ("system", "developer")]
    return {
        "system prompt": "\n\n".join(system),
        "tools": "\n".join(map(_compact, request["tools"])),
        "response schema": _compact(request["schema"]) if request["schema"] else "",
    }


def _talk(request):
    return [message for message in request["messages"] if message["role"] not in ("system", "developer")]


def render(request, last):
    """A request as text, less what the player knows from `last`, the one of the same role that it answered before."""
    talk, known = _talk(request), _talk(last) if last else []
    extends = bool(known) and talk[: len(known)] == known and len(talk) > len(known)
    lines = [f"===== {request['role']} request: {'the same conversation goes on' if extends else 'from the start'}"]
    for title, text in _standing_parts(request).items():
        if last and text and text == _standing_parts(last)[title]:
            lines += [] if extends else [f"--- {title}: as before"]
        elif text:
            lines += [f"--- {title}", text]
    if extends:
        talk = talk[len(known) :]
        talk = talk[1:] if talk[0]["role"] == "assistant" else talk  # the player's own reply
    for message in talk:
        lines += [f"--- {message['role']}", message["text"]]
    if request["tool_choice"]:
        lines.append(f"--- tool_choice: {request['tool_choice']}")
    shape = '{"text": "...", "calls": [{"name": "...", "arguments": {...}}]}' if request["tools"] else '{"text": "..."}'
    lines.append(f"===== --reply with {'the JSON object of the schema' if request['schema'] else shape}")
    return "\n".join(lines)


def running_suites(channel):
    running = set()
    for marker in channel.glob("*.running"):
        with suppress(FileNotFoundError):
            if time.time() - marker.stat().st_mtime < SILENT_SECONDS:
                running.add(marker.stem)
    return running


def show_next(channel, whole=False):
    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline:
        running = running_suites(channel)
        for path in sorted(channel.glob("*.request")):
            request = None if path.with_suffix(".reply").exists() else load(path)
            if request and request["suite"] in running:
                save(channel / "shown.json", path.name)
                return render(request, None if whole else load(channel / f"last-{request['role']}.json"))
        if not running:
            return FINISHED
        time.sleep(0.05)
    return "No request yet, and the suite is still running. Run this again without --reply."


def send(channel, typed):
    path = channel / (load(channel / "shown.json") or "none.request")
    if not (request := load(path)) or path.with_suffix(".reply").exists():
        raise ValueError("No request that you have seen is waiting. Run this without --reply.")
    try:
        reply = json.loads(typed, strict=False)
    except ValueError as error:
        raise ValueError(f"The reply is not JSON: {error}.") from None
    check(reply, request["schema"] or _REPLY)
    if not request["schema"] and not any(reply.values()):
        raise ValueError("The reply needs text or calls.")
    save(channel / f"last-{request['role']}.json", request)
    save(path.with_suffix(".reply"), reply)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("channel", type=Path)
    parser.add_argument("--reply", action="store_true")
    parser.add_argument("--whole", action="store_true")
    options = parser.parse_args()
    channel = options.channel / "worker" if (options.channel / "worker").is_dir() else options.channel
    if not channel.is_dir():
        sys.exit(f"There is no channel at {channel}. Start the suite with --relay first.")
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8")
    if options.reply:
        try:
            send(channel, sys.stdin.read())
        except ValueError as error:
            sys.exit(f"{error} Nothing was sent.")
    print(show_next(channel, options.whole))


if __name__ == "__main__":
    main()
