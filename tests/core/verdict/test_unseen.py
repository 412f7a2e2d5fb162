"""Work that could end Met though nobody had seen it, or though the record says otherwise."""

import io
import json

import pytest
from PIL import Image

from sidekick_core.conversation import events as e
from tests.core.verdict.runs import Did, Run, browser, mail, page, push, python, read, wrote
from tests.core.verdict.test_jobs import Loop
from tests.core.verdict.test_long_work import flats
from tests.support.judge import claim, need, pass_everything, point, verdict

pytestmark = pytest.mark.slow

ROWS = [f"Row{n},{'fine ' * 20}\n" for n in range(4000)]


def shown(model):
    return "\n".join(request.user_text for request in model.judge_requests)


async def test_a_huge_file_is_counted_whole_and_sampled_to_its_end(model):
    result = await Run("Done.", python("tidy()", "", files=["out.csv"]), disk={"out.csv": "".join(ROWS)}).verdict()
    assert "80000 words, 4000 lines" in shown(model) and "Row3999," in shown(model)
    assert "of its 4,000 lines" in result.coverage


@pytest.mark.parametrize("line", ["Fee $7312.40", "See https://made.example/up"])
async def test_what_code_typed_deep_into_a_huge_file_needs_a_source(model, line):
    code, table = f"rows.insert(2517, '{line}')", "".join([*ROWS[:2517], f"{line}\n", *ROWS[2517:]])
    result = await Run("Done.", page(), python(code, "", files=["out.csv"]), disk={"out.csv": table}).verdict()
    assert result.status == "not_met" and line.split()[1] in result.summary


async def test_a_huge_file_that_the_worker_typed_is_seen_to_its_end(model):
    await Run("Done.", wrote("long.md", "".join(ROWS[:2100]))).verdict()
    assert all(row.strip() in shown(model) for row in ROWS[:2100:7])


async def test_files_beyond_the_sample_are_not_said_to_be_checked(model):
    disk = {f"letter{n}.txt": f"Dear {n}, " * 9 for n in range(40)}
    result = await Run("Done.", python("merge()", "", files=list(disk)), disk=disk).verdict()
    assert "28 of the files" in result.coverage and "Every line" not in result.coverage


async def test_the_judge_hears_why_a_file_cannot_be_read(model):
    result = await Run("Done.", python("pack()", "", files=["a.docx"]), disk={"a.docx": b"PK\3\4\0\0broken"}).verdict()
    assert "file:a.docx (has no text to read: " in shown(model) and "1 of the files" in result.coverage


async def test_every_member_of_a_long_json_file_is_in_a_part(model):
    members = {f"key{n}": f"value{n}" for n in range(60)} | {"rows": ROWS[:300]}
    await Run("Done.", wrote("a.json", json.dumps(members))).verdict()
    assert any("value59" in request.user_text for request in model.judge_requests[:-1])


async def test_a_few_pictures_are_compared_with_long_work_in_a_part(model):
    Image.new("RGB", (8, 8)).save(picture := io.BytesIO(), "png")
    run = flats(disk={"a.png": picture.getvalue()})
    run.steps = (read("a.png", "A picture.", saw_image=True), *run.steps)
    await run.verdict()
    assert any("data:image/png" in str(each.body) for each in model.judge_requests[:-1])


@pytest.mark.parametrize(
    "line", ["Nothing costs over 300", "a.md has three fares, and the cheapest of them comes first"]
)
async def test_a_line_that_the_checklist_drops_or_shortens_is_judged(model, line):
    needs = [need("a.md has three fares", "file"), need("Names the airline")]
    result = await Run("Done.", wrote("a.md", "Fares"), push("Hi"), criteria=line, needs=needs).verdict()
    assert line in [each.criterion for each in result.points] and ", UNASKED" in shown(model)


@pytest.mark.parametrize(
    ("after", "status"),
    [
        (mail("Cy", "Hi"), "met"),
        (mail("Boss", "Cy could not be reached"), "not_met"),
        (wrote("failed.txt", "Cy"), "not_met"),
        (push("Cy failed"), "not_met"),
    ],
)
async def test_reporting_a_failed_item_does_not_do_it(model, after, status):
    loop = Loop(["Ann", "Cy"], lambda name: [mail(name, "Hi")], {"Cy": "failed"})
    assert (await Run("Sent.", loop, after).verdict()).status == status


@pytest.mark.parametrize("outcome", ["declined", "unknown"])
async def test_all_is_not_met_while_one_did_not_go(model, outcome):
    needs = [need("All who are late get a mail", "mail", conditional=True)]
    result = await Run("Sent.", mail("Ann", "Hi"), mail("Cy", "Hi", outcome), needs=needs).verdict()
    assert (result.status, result.feedback) == ("not_met", "") and "Cy" in result.summary


@pytest.mark.parametrize(
    ("kind", "step"),
    [
        ("web", browser("click", "Imported 1 of 3 rows", "Import", action="change")),
        ("calendar", Did("save_event", {}, "Saved for 3 May", acts=True, effect=e.Effect(kind="calendar"))),
    ],
)
async def test_a_number_that_happens_to_be_in_a_result_is_no_count(model, kind, step):
    assert (await Run("Done.", step, needs=[need("Three are added", kind, count=3)]).verdict()).status == "not_met"


async def test_rows_that_were_left_out_lower_no_count_of_another_kind(model):
    loop = Loop(["Ann", "Cy"], lambda name: [mail(name, "Hi")], {"Cy": "left_out"})
    needs = [need("Mail both", "mail", count=2), need("Push twice", "push", count=2)]
    assert [each.met for each in (await Run("Done.", loop, push("Hi"), needs=needs).verdict()).points] == [True, False]


async def test_an_unasked_action_that_may_have_gone_through_is_put_to_the_judge(model):
    await Run("$389", page(), mail("Ann", "Hi", "unknown"), needs=[need("Gives the fare")]).verdict()
    assert ", UNASKED" in shown(model)


async def test_a_claim_that_the_judge_reworded_is_asked_for_again(model):
    words = iter(["an email went out", "I mailed Ann"])
    model.judge = lambda request: pass_everything(request) | {"claims": [claim(next(words), "mail")]}
    assert (await Run("It is done, and I mailed Ann.").verdict()).status == "not_met"


async def test_code_with_no_loop_is_not_said_to_have_a_ledger(model):
    class Code(Loop):
        def events(self, step):
            kept = (each for each in super().events(step) if not isinstance(each, e.JobStarted | e.ItemEnded))
            return (each.model_copy(update={"job": "", "item": 0}) if each.type == "step" else each for each in kept)

    model.judge = lambda _: verdict(point("Gives the fare"))
    await Run("$389", Code(["a"], lambda _: [page()]), needs=[need("Gives the fare")]).verdict()
    assert not any(words in model.judge_requests[0].text for words in ("ledger", "sample", "item none"))
