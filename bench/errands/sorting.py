"""A hundred mixed files with meaningless names in a granted folder, sorted by content and then put back by Undo."""

import random

from docx import Document

from bench.errands.errand import Errand
from sidekick_core.conversation.listing import list_conversations
from tests.support.documents import pdf, saved, workbook

# Each kind borrows words from the others, so that a list of keywords does not sort them.
TEXTS = {
    "Bills": [
        "Northgate Energy|Gas and electricity, account {n}|Please pay £{p} by {d}.",
        "Dr Osei Plumbing|Replaced the kitchen tap and two washers|Balance outstanding: £{p}. Reference {n}.",
        "Stadtwerke Elmfurt|Abschlag für Wasser, Kundennummer {n}|Bitte überweisen Sie {p} € bis zum {d}.",
        "Skylark Mobile|Your monthly plan, with flight-mode data saver|£{p} will be taken on {d}.",
    ],
    "Travel": [
        "Boarding pass|Porto to Leeds, seat 14C, {d}|Booking {n}. Breakfast is served on board.",
        "Casa do Rio|We look forward to your three nights from {d}|Room {n} has a small kitchen.",
        "Billet de train|Lyon Part-Dieu - Genève, le {d}|Voiture 6, dossier {n}.",
        "Things to see in Kyoto|Day 1: the temples. Day 2: cooking class|Fly home on {d}.",
    ],
    "Recipes": [
        "Gran's lemon cake|200 g butter, 3 eggs, 2 lemons|Bake for 40 minutes. Copied out on {d}.",
        "Porto-style bean stew|Soak the beans overnight, then simmer with paprika|Serves 4. Card {n}.",
        "Käsespätzle|400 g Mehl, 4 Eier, Bergkäse|Zwiebeln goldbraun rösten. Blatt {n}.",
        "Doctor's-orders porridge|Oats, milk and a grated apple|Stir for five minutes. No. {n}.",
    ],
    "Health": [
        "Elmford Surgery|Your blood test of {d} was normal|Patient {n}. Go easy on butter and eggs.",
        "Physiotherapy plan|Ten heel raises, twice a day, also on long flights|Review on {d}.",
        "Ordonnance|Amoxicilline 500 mg, trois fois par jour|Délivrée le {d}, n° {n}.",
        "Eye examination, {d}|Right -1.25, left -1.50|There is nothing to pay. Record {n}.",
    ],
    "Work": [
        "Minutes, {d}|The launch moves to spring, and Priya owns the travel budget|Action {n} is closed.",
        "Quarterly goals|Cut the time to issue customers' invoices by a fifth|Agreed with my manager on {d}.",
        "Protokoll vom {d}|Das Team übernimmt die Prüfung der Schnittstelle|Vorgang {n}.",
        "Notes for my talk to the sales team|A recipe for shorter meetings|Draft {n}.",
    ],
}


def _word(lines):
    document = Document()
    for line in lines:
        document.add_paragraph(line)
    return saved(document)


FORMATS = {
    "pdf": lambda lines: pdf(*lines),
    "docx": _word,
    "xlsx": lambda lines: saved(workbook(Sheet1=[[line] for line in lines])),
    "txt": lambda lines: "\r\n".join(lines).encode("cp1252"),
    "html": lambda lines: "".join(f"<p>{line}</p>" for line in lines).encode(),
}


class SortDownloads(Errand):
    """Sort 100 files of five formats and three languages by what they say. Undo must put every one back."""

    name = "sort-downloads"
    request = "Sort the files in my Downloads folder into subfolders: Bills, Travel, Recipes, Health and Work."
    criteria = "Each file is in the subfolder that its content belongs to, under its own name. None is lost or changed."

    @property
    def environment(self):
        return super().environment | {"SIDEKICK_FOLDERS": str(self.folder)}

    def build(self):
        (folder := self.sandbox.resolve().with_name("Downloads")).mkdir()
        chance, self.folder, self.kinds = random.Random(29), folder, {}
        numbers = iter(chance.sample(range(1000, 9999), 100))
        for kind, text, ending in ((k, text, e) for k, texts in TEXTS.items() for text in texts for e in FORMATS):
            day = f"{chance.randint(13, 28)}/{chance.randint(1, 12):02}/2026"
            lines = text.format(n=chance.randint(100, 999), p=f"{chance.uniform(20, 300):.2f}", d=day).split("|")
            name = f"{chance.choice(['scan ', 'document-', 'Téléchargement ', 'file_'])}{next(numbers)}.{ending}"
            (folder / name).write_bytes(FORMATS[ending](lines))
            self.kinds[name] = kind
        self.before = self._state()

    def _state(self):
        return {
            path.relative_to(self.folder).as_posix(): path.is_file() and (path.read_bytes(), path.stat().st_mtime)
            for path in self.folder.rglob("*")
        }

    def faults(self, reply):
        from sidekick_app.page.files import files_panel

        now = self._state()
        if wrong := [name for name, kind in self.kinds.items() if now.get(f"{kind}/{name}") != self.before[name]]:
            yield f"{len(wrong)} files are not unchanged in their right folder, such as {wrong[0]}."
        for conversation in list_conversations():
            files_panel.undo_task({"conversation": conversation.id, "task": 0})
        if self._state() != self.before:
            yield "Undo all did not put the folder back as it was."
