"""Work that code did for many items."""

import pytest

from sidekick_core.conversation import events as e
from tests.core.verdict.runs import Did, Run, mail, page, python
from tests.support.judge import need

URLS = [f"https://let.example/{number}" for number in range(100, 300)]


class Loop:
    """A step of code, and the calls that it made for each item. `ended` gives the items that were not done."""

    tool, outcome = "run_python", "done"

    def __init__(self, items, calls_for, ended=None, **facts):
        self._items, self._calls_for, self._ended, self._facts = items, calls_for, ended or {}, facts

    def events(self, step):
        code = python("for item in each(items, 'Go through them'): ...", "All done!", **self._facts)
        *started, finished = code.events(step)
        listed = [e.ListedItem(key=item, cells={"": item}) for item in self._items]
        yield from (*started, e.JobStarted(job="j", step=step, title="Go through them", items=listed))
        for number, item in enumerate(self._items, 1):
            outcome = self._ended.get(item, "done")
            for count, call in enumerate(self._calls_for(item) if outcome == "done" else []):
                first, *rest = call.events(f"{step}.{number}.{count}")
                yield from (first.model_copy(update={"parent": step, "job": "j", "item": number}), *rest)
            if outcome != "not_reached":
                yield e.ItemEnded(job="j", item=number, outcome=outcome)
        yield finished


def reading(url):
    number = int(url[-3:])
    quote = f"Deposit: ${number}" if number == 217 else f"Rent: ${number} a month"
    facts = {"extracted": [{"field": "rent", "value": number, "quote": quote}], "sources": [{"location": url}]}
    return page("Our terms apply.\n" * 50, url), Did("extract", {}, f'{{"rent": {number}}}', reads=True, facts=facts)


async def test_a_table_is_judged_by_its_code_its_kinds_of_quote_and_a_sample(model):
    table = "url,rent\n" + "".join(f"{url},${url[-3:]},{'x' * 50}\n" for url in URLS)
    result = await Run("Saved.", Loop(URLS, reading, files=["f.csv"]), disk={"f.csv": table}).verdict()
    (text,) = (request.user_text for request in model.judge_requests)
    assert "217 from “Deposit: $217” (https://let.example/217)" in text and "198 like it" in text
    assert "for item in each" in text and f"url: {URLS[49]}" in text and f"{URLS[49]},$149" in text
    assert len(text) < 20_000 and result.status == "met"
    assert "The other 390 were taken by code" in result.coverage


@pytest.mark.parametrize(
    ("outcome", "status", "is_sent_back"),
    [
        ("failed", "not_met", True),
        ("not_reached", "not_met", True),
        ("declined", "not_met", False),
        ("unknown", "not_met", False),
        ("left_out", "met", False),
    ],
)
async def test_an_item_that_was_not_done_is_named_whatever_the_code_printed(model, outcome, status, is_sent_back):
    loop = Loop(["Ann", "Bob", "Cy"], lambda name: [mail(name, "Hi")], {"Cy": outcome})
    needs = [need("Mail all three", "mail", count=3, conditional=False)] if outcome == "left_out" else []
    result = await Run("All sent.", loop, needs=needs).verdict()
    assert (result.status, bool(result.feedback)) == (status, is_sent_back)
    assert result.undone == [f"Cy ({outcome.replace('_', ' ')})"]
    assert ("Cy" in result.summary) == (status == "not_met")


@pytest.mark.parametrize(("after", "status"), [(URLS[1], "met"), (URLS[1] + "0", "not_met")])
async def test_an_item_that_failed_may_be_done_in_another_way(model, after, status):
    result = await Run("Done.", Loop(URLS[:3], reading, {URLS[1]: "failed"}), page("Rent", after)).verdict()
    assert result.status == status


async def test_an_amount_that_code_worked_out_from_what_it_read_may_be_sent(model):
    loop = Loop(URLS[:2], lambda url: [*reading(url), mail("Ann", f"You owe ${int(url[-3:]) * 1.173:.2f}")])
    assert (await Run("Sent.", loop).verdict()).status == "met"
