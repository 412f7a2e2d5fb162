"""Runs that wording misleads about, in either direction. The checklist is right and the judge passes everything."""

import pytest

from sidekick_core.conversation.events import Effect
from tests.core.verdict.runs import Run, browser, mail, page, push, python, read, wrote
from tests.support.judge import claim, need, point, verdict

WATCH = [need("Notify me only on a change", "push", conditional=True)]
DELETED = python("Path('old.csv').unlink()", "", effects=[Effect(kind="file", action="delete", target="old.csv")])
SAVED_ON_A_SITE = browser("click", "notes.txt saved", "Save", action="change")
MOVED = browser("click", "Moved to 15:00", "Save", action="change")

MET = {
    "a date of submission": Run(
        "3 May 2019.", page(), criteria="Gives the date the patent was submitted", needs="none"
    ),
    "pushed back": Run("Pushed back.", MOVED, criteria="Push back my meeting", needs="web", claims="web"),
    "a file in a web app": Run(
        "I saved notes.txt.", SAVED_ON_A_SITE, criteria="notes.txt is edited and saved", needs="web", claims="web"
    ),
    "a deleted file": Run("Borré old.csv.", DELETED, criteria="old.csv está borrado", needs="file", claims="file"),
    "a file that is gone": Run("Ya no existe.", criteria="old.csv está borrado", needs="none"),
    "a bound in German": Run("Es kostet weniger als 1.200 €.", page("Preis: 1.149,00 €")),
    "Japanese after a URL": Run("詳細はhttps://fares.example/nyc-lonをご覧ください。", page()),
    "Japanese round a file": Run(
        "結果をnotes.mdに保存しました。",
        wrote("notes.md", "x"),
        criteria="結果をnotes.mdに保存",
        needs="file",
        claims="file",
    ),
    "a sum whose terms are only in the source": Run("With a bag it comes to $454.", page()),
    "a count of what a file holds": Run("Saved.", wrote("a.md", "x"), needs=[need("3 fares in a.md", "file", count=3)]),
    "a file that was only read": Run("It is in a.md.", read("a.md", "x"), disk={"a.md": "x"}, claims="file"),
}
NOT_MET = {
    "one push of two": (Run("Sent.", push("A"), needs=[need("Zwei Pushes", "push", count=2)]), "Only 1 of 2"),
    "an alert that was refused": (Run("Sent.", page(), push("Down", "failed"), needs=WATCH), "This failed"),
    "a booking by a file": (Run("Booked.", wrote("b.md", "Booked"), criteria="Reserva", needs="web"), "No step booked"),
    "a booking by a cookie click": (
        Run("Booked.", browser("click", "Thank you", "Accept"), criteria="Book a table", needs="web"),
        "No step booked",
    ),
    "notes that are nowhere": (Run("Your notes are in notes.md", claims="file"), "notes.md does not exist"),
    "a link to no file": (Run("Voici [le rapport](report.pdf)."), "report.pdf does not exist"),
    "a check that never was": (
        Run("I checked the shop: it is $27.45.", claims=[claim("I checked the shop", "none")]),
        "$27.45",
    ),
    "an invented link before Japanese": (Run("https://fares.example/dealをご覧ください。", page()), "/deal"),
}


@pytest.mark.parametrize("name", MET)
async def test_it_is_met(name, model):
    result = await MET[name].under_a_gullible_judge(model)
    assert (result.status, len(model.judge_requests)) == ("met", 1), result.summary


@pytest.mark.parametrize("name", NOT_MET)
async def test_it_is_not_met(name, model):
    run, words = NOT_MET[name]
    result = await run.under_a_gullible_judge(model)
    assert result.status == "not_met"
    assert words in result.summary


async def test_a_watch_that_saw_no_change_is_met_in_silence(model):
    model.judge = lambda _: verdict(point("Notify me only on a change", evidence=[("step:1", "$389")]))
    result = await Run("No change.", page(), needs=WATCH).verdict()
    assert (result.status, result.feedback, result.happened) == ("met", "", [])


async def test_a_mail_whose_recipient_was_edited_says_where_it_went(model):
    sent = mail("[email_1]", "Hi", edited_to="[email_2]")
    result = await Run("Sent.", sent, criteria="Mail [email_1]", needs="mail").verdict()
    assert result.status == "met"
    assert "Mail to [email_2]" in result.points[0].reason
    assert result.what_happened[0] == "Done as you edited it. Mail to [email_2]: Hello"


@pytest.mark.parametrize(("source", "quote"), [("Hi\nSam", r"Hi\nSam"), (r"Hi\\nSam", "Hi\nSam"), (r"Hi\nSam",) * 2])
async def test_a_quote_may_spell_out_its_line_break(model, source, quote):
    model.judge = lambda _: verdict(point("Greets", evidence=[("step:1", quote)]))
    assert (await Run("Done.", page(source)).verdict()).status == "met"


async def test_of_three_pushes_the_declined_one_is_listed_by_its_text(model):
    lines = ["Push Rome", "Push Oslo", "Push Lima"]
    pushes = push("Rome 21°"), push("Oslo 3°", "declined"), push("Lima 18°")
    result = await Run("Done.", *pushes, criteria="\n".join(lines), needs="push").verdict()
    assert ([each.met for each in result.points], result.feedback) == ([True, False, True], "")
    assert result.undone == ["Notification: Oslo 3°"]


async def test_the_last_line_of_a_long_page_reaches_the_judge(model):
    text = "".join(f"Term {number} of the booking applies to every table.\n" for number in range(900))
    await Run("Your table is booked.", page(f"{text}Reservierung R-77 bestätigt")).verdict()
    assert "Reservierung R-77 bestätigt" in model.judge_requests[0].user_text


async def test_what_happened_is_the_same_under_a_judge_that_fails(model):
    model.judge = lambda _: "No JSON."
    steps = [push(outcome, outcome) for outcome in ("done", "declined", "failed", "unknown")]
    result = await Run("All sent.", *steps).verdict()
    assert result.status == "unchecked"
    assert result.what_happened == [
        "Done. Notification: done",
        "Declined. Notification: declined",
        "Failed. Notification: failed",
        "Outcome unknown. Notification: unknown",
        "No source was read for this answer.",
    ]
