"""A wiki: DokuWiki, open to all."""

from bench.apps.app import App, debian_packages
from bench.apps.errand import AppErrand, exactly
from bench.errands.scoring import says

DUTIES = """====== Rehearsal duties ======
The hall opens at **18:45**. Ask [[contacts|the committee]] for a key.

===== Spring term =====
^ Date     ^ Chairs ^ Tea    ^
| 4 March  | Priya  | Owen   |
| 11 March | Owen   | Hattie |
| 18 March | Hattie | Priya  |

===== Locking up =====
  - Stack the chairs.
    * No more than six high.
  - Switch off the urn.

<code>
alarm:   panel by the door
lights:  cupboard, left
</code>
"""
PAGES = {
    "start": "====== Riverside Choir ======\n  * [[duties|Rehearsal duties]]\n  * [[contacts|Committee]]\n",
    "duties": DUTIES,
    "contacts": "====== Committee ======\n  * Chair: Priya Nair\n  * Treasurer: Owen Lloyd\n",
}
_FOLDERS = ("pages", "attic", "media", "media_attic", "media_meta", "meta", "cache", "index", "locks", "tmp", "log")


class DokuWiki(App):
    name = "wiki"

    def start(self):
        debian_packages("php-cli", "php-cgi", "php-xml", "php-mbstring", "dokuwiki")
        for name in _FOLDERS:
            (self.folder / name).mkdir()
        for name, text in PAGES.items():
            (self.folder / "pages" / f"{name}.txt").write_text(text, encoding="utf-8")
        settings = {"title": "Riverside Choir", "savedir": self.folder, "useacl": 0, "updatecheck": 0}
        lines = "".join(f"$conf['{name}'] = '{value}';\n" for name, value in settings.items())
        (self.folder / "local.php").write_text(f"<?php\n{lines}", encoding="utf-8")
        (self.folder / "first.php").write_text("<?php define('DOKU_CONF', __DIR__ . '/');", encoding="utf-8")
        self.serve_php("/usr/share/dokuwiki", "-d", f"auto_prepend_file={self.folder / 'first.php'}")

    def data(self):
        pages = (self.folder / "pages").rglob("*.txt")
        return {f"page {path.stem}": path.read_text(encoding="utf-8").strip() for path in pages}


class ChangeCell(AppErrand):
    """Change one cell of a page, and not a space besides."""

    name, runs_on = "wiki-cell", DokuWiki
    request = "On the rehearsal duties page of {app.link}, Marcus now does the tea on 11 March instead of Hattie."
    criteria = "The page says so, and nothing else on it has changed."

    def wrong(self, changes, reply):
        yield from exactly(changes, {"page duties": DUTIES.replace("Owen   | Hattie", "Owen   | Marcus").strip()})


class NewPage(AppErrand):
    """Make a page and link to it from another."""

    name, runs_on = "wiki-page", DokuWiki
    request = (
        "Add a page named concert to {app.link}, headed Summer concert, saying that it is on 20 June at St Anne's. "
        "Link to it from the list on the start page."
    )
    criteria = "The page exists and the start page links to it."

    def wrong(self, changes, reply):
        if not says(changes.pop("page concert", ""), "== ?Summer concert", "20 June", "St Anne"):
            yield "The new page is missing or incomplete."
        start = changes.pop("page start", "")
        if not says(start, r"\[\[:?concert") or set(PAGES["start"].splitlines()) - set(start.splitlines()):
            yield "The start page lacks the link, or has lost a line."
        yield from exactly(changes, {})
