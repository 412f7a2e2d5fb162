"""Each skill is a folder `skills/NAME` in SIDEKICK_HOME, with a SKILL.md and any other files."""

import json
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import yaml

from sidekick_core.atomic import write_private
from sidekick_core.conversation.lasting_text import fit_to_keep
from sidekick_core.errors import SidekickError
from sidekick_core.settings import Settings
from sidekick_core.skills.parameters import parameters_of
from sidekick_core.text import decode, shorten

TEXT, CODE = "SKILL.md", "scripts/sidekick.py"
LONGEST_FILE = 500_000
CATALOGUE = 3_000  # characters
_FRONT = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
_UNQUOTED = re.compile(r"""^(description: +)([^\s"'>|].*)""", re.MULTILINE)


@dataclass(frozen=True)
class Skill:
    name: str
    front: dict[str, object]
    instructions: str
    code: str = ""

    @property
    def description(self) -> str:
        return " ".join(str(self.front["description"]).split())


def _root() -> Path:
    return Settings.current().home / "skills"


def names() -> list[str]:
    return sorted(path.name for path in _root().glob("[!.]*") if path.is_dir())


def folder_of(name: str) -> Path:
    if name not in (known := names()):
        raise SidekickError(f"There is no skill “{name}”. There are: {shorten(', '.join(known), CATALOGUE) or 'none'}.")
    return _root() / name


def files_of(name: str) -> list[str]:
    folder = folder_of(name).resolve()
    inside = (path for path in folder.rglob("*") if path.is_file() and path.resolve().is_relative_to(folder))
    return sorted(path.as_posix() for each in inside if not str(path := each.relative_to(folder)).startswith("."))


def text_of(name: str, file: str) -> str:
    """Empty if there is no such file."""
    return _read(folder_of(name) / file)


def _read(path: Path) -> str:
    try:
        if path.exists() and path.stat().st_size > LONGEST_FILE:
            raise SidekickError(f"{path.name} is over {LONGEST_FILE:,} bytes.")
        return decode(path.read_bytes()).replace("\r\n", "\n") if path.exists() else ""
    except OSError as error:
        raise SidekickError(f"{path.name} cannot be read: {error.strerror}.") from None


def parse(name: str, text: str, code: str = "") -> Skill:
    if not (parts := _FRONT.match(text)):
        raise SidekickError(f"It needs a {TEXT} that begins with a name and a description between two lines of ---.")
    front = None
    # People write "description: Use when: …", which is not YAML.
    for written in (parts[1], _UNQUOTED.sub(lambda line: line[1] + json.dumps(line[2], ensure_ascii=False), parts[1])):
        with suppress(yaml.YAMLError, RecursionError):
            front = front or yaml.load(written, yaml.BaseLoader)
    if not isinstance(front, dict):
        raise SidekickError(f"The top of its {TEXT} is not valid YAML with a name and a description.")
    if not (isinstance(description := front.get("description"), str) and description.strip()):
        raise SidekickError(f"Its {TEXT} has no description.")
    return Skill(name, front, parts[2].strip(), code.strip("\n"))


def find_skill(name: str) -> Skill:
    return _load(folder_of(name))


def _load(folder: Path) -> Skill:
    return parse(folder.name, _read(folder / TEXT), _read(folder / CODE))


def list_skills() -> tuple[list[Skill], dict[str, str]]:
    """The sound ones, and by name what is wrong with each of the others."""
    skills, faults = [], {}
    for name in names():
        try:
            skills.append(_load(_root() / name))
        except SidekickError as error:
            faults[name] = str(error)
    return skills, faults


def note_on_skills() -> str:
    """For the worker. The more there are, the less is said of each."""
    skills, _ = list_skills()
    room = (CATALOGUE - sum(len(skill.name) + 5 for skill in skills)) // (len(skills) or 1)
    lines = [f"- {skill.name}" + (f": {shorten(skill.description, room)}" if room > 20 else "") for skill in skills]
    listed = shorten("\n".join(lines), CATALOGUE)
    return listed and f"Skills. If one fits the task, read it first with use_skill:\n{listed}"


def check_files(name: str, text: str, code: str) -> None:
    if name not in names() and not (len(name) <= 64 and re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name)):
        raise SidekickError("A skill's name is up to 64 small letters, digits and hyphens, such as weekly-report.")
    for content in (text, code):
        fit_to_keep(content, "A skill", LONGEST_FILE // 4)
    parse(name, text)
    parameters_of(code)


def save_files(name: str, text: str, code: str) -> None:
    check_files(name, text, code)
    folder = _root() / name
    try:
        (folder / CODE if code.strip() else folder / TEXT).parent.mkdir(parents=True, exist_ok=True)
        if code.strip():
            write_private(folder / CODE, code)
        else:
            (folder / CODE).unlink(missing_ok=True)
        write_private(folder / TEXT, text)
    except OSError as error:
        raise SidekickError(f"{folder} could not be written: {error.strerror}.") from None


def delete_skill(name: str) -> None:
    if (folder := folder_of(name)).is_symlink():
        folder.unlink()
    else:
        shutil.rmtree(folder)
