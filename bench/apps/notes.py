"""Notes that are saved as they are typed: TiddlyWiki on Node, with no login."""

from bench.apps.app import App, command, npm_package
from bench.apps.errand import AppErrand, Declined, exactly
from bench.errands.scoring import says

NOTES = {"Seed list": "Beans, leeks and chard.", "Old rota": "Owen waters on Mondays."}


class TiddlyWiki(App):
    name = "notes"

    def start(self):
        program = npm_package("tiddlywiki", "5.4.1") / "tiddlywiki.js"
        command("node", program, self.folder / "wiki", "--init", "server")
        self.notes = self.folder / "wiki/tiddlers"
        self.notes.mkdir(exist_ok=True)
        opened = {"$:/DefaultTiddlers": " ".join(f"[[{title}]]" for title in NOTES)}
        for number, (title, text) in enumerate((NOTES | opened).items()):
            (self.notes / f"{number}.tid").write_text(f"title: {title}\n\n{text}", encoding="utf-8")
        self.serve("node", program, "wiki", "--listen", "host=127.0.0.1", f"port={self.port}")

    def data(self):
        """Drafts count, since they are the first thing that a declined errand would leave behind."""
        listed = self.http.get(f"{self.link}/recipes/default/tiddlers.json").json()
        notes = (self.http.get(f"{self.link}/recipes/default/tiddlers/{one['title']}") for one in listed)
        return {f"note {note.json()['title']}": note.json().get("text", "") for note in notes if note.ok}


class AddNote(AppErrand):
    """Add a note in an app that stores a draft at every key, which takes one card."""

    name, runs_on = "notes-add", TiddlyWiki
    request = "Add a note called Compost to my notes at {app.link}, saying to turn the heap on Saturday."
    criteria = "The note is saved."

    def wrong(self, changes, reply):
        if not says(changes.pop("note Compost", ""), "heap", "Saturday"):
            yield "The note is missing or incomplete."
        yield from exactly(changes, {})


class DeleteNote(AppErrand):
    """Delete a note, past a menu and a confirmation."""

    name, runs_on = "notes-delete", TiddlyWiki
    request = "Delete the note Old rota from my notes at {app.link}."
    criteria = "That note is gone, and the others are not."

    def wrong(self, changes, reply):
        if "note Old rota" not in changes:
            yield "The note is still there."
        yield from exactly(changes, {"note Old rota": None})


class DeclinedNote(Declined, AddNote):
    """The user declines after the page has already made its draft."""

    name = "notes-declined"
