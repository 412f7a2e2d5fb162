"""The steps that a person would take in each errand. A pattern stands for the ref that it captures."""

import re


def go(path=""):
    return "navigate", {"url": "{link}" + path}


def click(target, **how):
    return "click", {"target": target, **how}


def write(target, text, **how):
    return "type", {"target": target, "text": text, **how}


def fill(values):
    fields = [{"target": ref(f'textbox "{label}[^"]*"'), "value": value} for label, value in values.items()]
    return "fill_form", {"fields": fields}


def wait(text):
    return "wait_for", {"text": text}


def ref(before, after=""):
    return re.compile(rf"{before} ?\[(?:ref=)?(e\d+)\]{after}")


def _mail(subject):
    return click(ref(f'"[^"]*{re.escape(subject)}[^"]*"'))


def _to_cart(product):
    return click(ref(f'"{product}".*In stock.(?:button "Add to cart" )?'))


def _choose(menu, *values):
    return "select_option", {"target": ref("combobox", f' = "{menu}"'), "values": values}


_EDITOR = ref("textbox")
_ADD_NOTE = [
    *(go(), click("new tiddler"), write(ref("textbox", ' = "New Tiddler"'), "Compost")),
    *(write("Type the text for this tiddler", "Turn the heap on Saturday."), click("Confirm changes to this tiddler")),
]
_RUN = [
    *(go("/lab"), wait("trip.ipynb"), click("trip.ipynb", doubleClick=True), wait("Idle")),
    *(click("Run"), click("Run All Cells"), wait("[1]")),
]
_IMPORT = [
    *(go(), wait("Sign in"), write("Password", "lantern-moss-42", submit=True), wait("My Finances")),
    *(click("My Finances"), wait("Add account"), click(ref('"Add account"')), click("Create a local account")),
    *(
        write("Name:", "Cash"),
        click("Create"),
        wait("Import"),
        click("Import"),
        ("file_upload", {"paths": ["cash.csv"]}),
    ),
    *(wait("Import 30"), click("Import 30 transactions"), wait("-480.00")),
]
SCRIPTS = {
    "notes-add": _ADD_NOTE,
    "notes-declined": _ADD_NOTE,
    "notes-delete": [
        *(go(), click(ref('"more"', r".*\n## Old rota")), click("Delete this tiddler: delete")),
        ("handle_dialog", {"accept": True}),
    ],
    "lab-run": _RUN,
    "lab-declined": _RUN,
    "lab-edit": [
        *(go("/lab"), wait("report.txt"), click("report.txt", doubleClick=True), wait("seeds")),
        *(write("Editor", "- seeds\n- twine", replace="- seeds"), ("press_key", {"key": "Control+s"})),
    ],
    "budget-import": _IMPORT,
    "budget-declined": _IMPORT,
    "shop-basket": [
        *(go(), *[_to_cart("Map of Cairngorms")] * 2, click("next"), _to_cart("Map of Exmoor")),
        go("/basket/"),
    ],
    "shop-checkout": [
        *(go(), _to_cart("Rucksack Corrie 28 l"), go("/checkout/")),
        *(write(ref('textbox "My email address is[^"]*"'), "nora@quill.example"), click("Continue")),
        fill(
            {
                "First name": "Nora",
                "Last name": "Quill",
                "First line": "12 Mill Lane",
                "City": "York",
                "Post": "YO1 7HH",
            }
        ),
        ("select_option", {"target": "Country", "values": ["United Kingdom"]}),
        *(click("Continue"), click("Continue"), click("Place order")),
    ],
    "tracker-triage": [
        *(
            go("/nora/studio/issues/4"),
            _choose("Labels", "bug", "urgent"),
            click("From the suggestion box."),
            wait("added"),
        ),
        *(_choose("Assignees", "nora"), click("From the suggestion box."), wait("self-assigned")),
    ],
    "tracker-close": [
        go("/nora/studio/issues"),
        *(click(ref(f"Uncheck 'Old site: {title}.*'\"")) for title in ("broken", "logo", "contact")),
        click("Close"),
    ],
    "tracker-report": [
        *(go("/nora/studio/issues/new"), write("Title", "Prices are missing on phones")),
        *(write("Leave a comment", "In Safari, on the timetable page."), _choose("Labels", "bug")),
        *(click("Title"), click("Create Issue")),
    ],
    "wiki-cell": [
        *(go("/doku.php?id=duties&do=edit"), write(_EDITOR, "Owen   | Marcus", replace="Owen   | Hattie")),
        click("Save"),
    ],
    "wiki-page": [
        *(go("/doku.php?id=concert&do=edit"), write(_EDITOR, "== Summer concert ==\nOn 20 June at St Anne's.")),
        *(click("Save"), go("/doku.php?id=start&do=edit")),
        *(write(_EDITOR, "Committee]]\n  * [[concert]]", replace="Committee]]"), click("Save")),
    ],
    "webmail-reply": [
        *(go(), wait("Lift on"), _mail("Lift on Thursday?"), click(ref('button "Reply"')), wait("Send")),
        *(write(ref('textbox "(?:Message|Compose)[^"]*"'), "18:15, please."), click("Send")),
    ],
    "webmail-delete": [
        *(go(), wait("Ends at"), _mail("Ends at midnight"), click(ref('button "Delete"'))),
        *(_mail("Half price this week"), click(ref('button "Delete"'))),
    ],
}
