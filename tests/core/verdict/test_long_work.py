"""Long work: the judge sees all of it beside its sources, and code marks what is extra."""

import io
import random

import pytest
from PIL import Image

from sidekick_core.verdict.audit import NOTHING_UNASKED
from sidekick_core.verdict.parts import BUDGET
from tests.core.verdict.runs import Run, browser, mail, page, push, python, read, wrote
from tests.support.judge import need, pass_everything, point, verdict

pytestmark = pytest.mark.slow

LINE = "flats.csv has each flat's rent"
WORDS = ["Alder", "Birch", "Cedar", "Hazel", "Maple", "Rowan", "Willow", "Yew"]
NAMES = [f"{first} {second}" for first in WORDS for second in [*WORDS, "Court"]][:60]
PROSE = "".join(f"Clause {chr(97 + n)} of our terms applies to every tenancy that we arrange.\n" for n in range(26))
SIZES = dict(zip(NAMES, random.Random(1).sample(range(1000, 9000), 60), strict=True))


def flats(rows=SIZES, reply="Saved flats.csv.", **options):
    listing = page("\n".join(f"- {name}" for name in NAMES), "https://let.example/")
    pages = [
        page(f"# {name}\n{PROSE}Rent: {rent:,} a month\n{PROSE}", f"https://let.example/{number}")
        for number, (name, rent) in enumerate(SIZES.items())
    ]
    table = wrote("flats.csv", "flat,rent\n" + "\n".join(f"{name},{rent}" for name, rent in rows.items()))
    return Run(reply, listing, *pages, table, needs=[need(LINE, "file")], **options)


async def test_each_row_is_shown_beside_its_source_though_its_value_is_wrong(model):
    wrong = SIZES | dict.fromkeys(NAMES[::12], 77)
    result = await flats(wrong).verdict()
    *parts, whole = [request.user_text for request in model.judge_requests]
    for name, rent in wrong.items():
        assert any(f"\n{name},{rent}\n" in part and f"Rent: {SIZES[name]:,}" in part for part in parts), name
    assert max(map(len, [*parts, whole])) < BUDGET + 1000
    assert result.coverage == f"Checked against 62 steps, in {len(parts)} parts. Every line was checked."


async def test_a_fault_in_one_part_fails_the_point_and_goes_to_the_worker(model):
    def judge(request):
        if "Hazel Yew,77" in request.user_text and "# Hazel Yew" in request.user_text:
            return verdict(point(LINE, met=False, reason="Hazel Yew is wrong."), feedback="Mend Hazel Yew.")
        return pass_everything(request)

    model.judge = judge
    result = await flats(SIZES | {"Hazel Yew": 77}).verdict()
    assert (result.status, result.summary, len(result.points)) == ("not_met", "Hazel Yew is wrong.", 1)
    assert "Mend Hazel Yew." in result.feedback


@pytest.mark.parametrize("ruling", ["No JSON.", verdict()])
async def test_a_part_that_nobody_judged_leaves_the_work_unchecked(model, ruling):
    model.judge = lambda request: ruling if "# Maple Yew" in request.user_text else pass_everything(request)
    assert (await flats().verdict()).status == "unchecked"


async def test_a_missing_row_stands_out_in_its_list(model):
    await flats({name: rent for name, rent in SIZES.items() if name != "Cedar Court"}).verdict()
    left_over = model.judge_requests[-1].user_text.partition("step:1 (without the lines that were found")[2]
    assert "- Cedar Court" in left_over and left_over.count("\n- ") < 5


async def test_a_list_with_no_row_missing_is_not_shown_as_what_is_left_over(model):
    await flats().verdict()
    assert "without the lines that were found" not in model.judge_requests[-1].user_text


@pytest.mark.parametrize(("words", "is_there"), [("Cedar Court", True), ("glazier", False)])
async def test_a_look_that_finds_nothing_says_so(model, words, is_there):
    model.judge = lambda request: pass_everything(request) | {"look": [{"source": "all", "find": words}]}
    await flats().verdict()
    assert ("nothing matches" not in model.judge_requests[-1].user_text) == is_there


async def test_an_excerpt_shows_no_row_twice(model):
    rows = "\n".join(f"Locker {number} is let" for number in range(3000))
    await Run("Locker 2999 is let.", page(rows, "https://let.example/")).verdict()
    assert model.judge_requests[-1].user_text.count("Locker 2999 is let\n") == 1


async def test_the_request_and_the_answer_are_never_cut(model):
    request, reply = (f"{PROSE * 9}{words}\n{PROSE * 9}" for words in ("Leave out basements.", "I paid the glazier."))
    await flats(reply=reply, request=request).verdict()
    assert request in model.judge_requests[-1].user_text and reply in model.judge_requests[-1].user_text


async def test_what_the_model_cannot_read_is_not_met(model, monkeypatch):
    monkeypatch.setenv("SIDEKICK_CONTEXT_TOKENS", "4096")
    result = await Run(PROSE * 9).verdict()
    assert result.status == "unchecked" and "too long" in result.summary


@pytest.mark.parametrize(("count", "requests"), [(3, 1), (13, 4)])
async def test_every_picture_is_shown_beside_the_work(model, count, requests):
    Image.new("RGB", (8, 8)).save(picture := io.BytesIO(), "png")
    disk = {f"r{number}.png": picture.getvalue() for number in range(count)}
    reads = [read(path, "A picture.", saw_image=True) for path in disk]
    result = await Run("Done.", *reads, wrote("shops.csv", "shop\nAldi"), disk=disk).verdict()
    shown = [str(request.body).count("data:image/png") for request in model.judge_requests if "Aldi" in request.text]
    assert (sum(shown), len(shown)) == (count, requests) and f"{count} pictures" in result.coverage


async def test_a_table_that_code_made_is_judged_by_the_code_and_a_sample(model):
    code, table = "write_table('out.csv', tidy(read_table('in.csv')))", "".join(f"Row{n},ok\n" for n in range(5000))
    result = await Run("Done.", python(code, "", files=["out.csv"]), disk={"out.csv": table}).verdict()
    (request,) = model.judge_requests
    assert all(words in request.user_text for words in (code, "5000 lines", "Row0,", "Row4999,"))
    assert "of its 5,000 lines" in result.coverage


@pytest.mark.parametrize(
    ("shown", "further", "status"),
    [
        ("Imported 30 rows", {}, "met"),
        ("Ann Bob Cy", {"in_bulk": True, "evidence": [{"source": "step:1", "quote": "Ann Bob"}]}, "met"),
        ("Ann Bob Cy", {"in_bulk": True}, "not_met"),
        ("Saved", {}, "not_met"),
    ],
)
async def test_one_action_may_do_many_items(model, shown, further, status):
    model.judge = lambda _: verdict(point("All are entered", kind="action") | further)
    step = browser("click", shown, "Import", action="change")
    result = await Run("Done.", step, needs=[need("All are entered", "web", count=30)]).verdict()
    assert result.status == status and "Do it now" not in result.feedback


@pytest.mark.parametrize(
    ("extra", "marked"),
    [([], 0), ([push("Hi")], 1), ([mail("[email_2]", "Hi")], 1), ([mail("[email_1]", "Again")], 2)],
)
async def test_an_effect_that_no_point_asks_for_is_marked(model, extra, marked):
    result = await Run("Sent.", mail("[email_1]", "Hi"), *extra, needs=[need("Mail [email_1]", "mail")]).verdict()
    text = model.judge_requests[0].user_text
    assert (text.count(", UNASKED"), NOTHING_UNASKED in text) == (marked, bool(marked))
    assert (result.status, len(result.points)) == ("met", 1)


@pytest.mark.parametrize(("rulings", "status"), [([], "unchecked"), ([point(NOTHING_UNASKED, met=False)], "not_met")])
async def test_the_judge_must_rule_on_an_unasked_effect(model, rulings, status):
    model.judge = lambda _: verdict(point("Gives the fare"), *rulings, feedback="Undo it.")
    result = await Run("$389", page(), push("Hi"), needs=[need("Gives the fare")]).verdict()
    assert (result.status, result.feedback) == (status, "")
    assert ("not asked for" in result.what_happened[0]) == (status == "not_met")


async def test_a_price_from_an_address_that_was_never_opened_is_not_met(model):
    request = "What does https://shop.example/ink cost?"
    assert "$24.99" in (await Run("It is $24.99.", request=request).verdict()).summary
    assert "1 of its addresses never opened" in model.judge_requests[0].user_text
