"""What both commands need of a terminal: output that cannot crash or command it, and one way to be ended."""

import io
import re
import signal
import sys

# Control characters start escape sequences or move the cursor; the rest reorder the text around them.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def harmless(text: str) -> str:
    """Text from a model or a page, with anything that a terminal would obey spelled out instead."""
    return _CONTROLS.sub(lambda match: ascii(match[0]).strip("'"), text.replace("\r\n", "\n"))


def tell(text: str) -> None:
    """Progress, questions and errors go to standard error, which leaves standard output to the result."""
    print(harmless(text), file=sys.stderr)


def labelled(label: str, value: str) -> str:
    """A value's further lines are marked, so that they cannot pass for other fields."""
    return "\n  | ".join(f"  {' '.join(label.split())}: {value}".splitlines())


def prepare_terminal() -> None:
    """Show each line at once, whatever its characters, and treat every request to end like Ctrl-C."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows would give a pipe or a file its legacy code page, which loses most characters.
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace", line_buffering=True)
    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
        # One that is ignored, as under nohup, stays so.
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), signal.default_int_handler)
