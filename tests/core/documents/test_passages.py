import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidekick_core.documents.passages import best_passages, excerpt, word_count
from sidekick_core.errors import SidekickError

FILLER = "\n".join(
    f"Paragraph {n} goes on about the weather at such length that it is no mere label." * 2 for n in range(200)
)


def test_parts_together_hold_every_word_once():
    parts = [excerpt(FILLER, part=number) for number in range(1, 6)]
    assert parts[0].endswith("[Part 1 of 5. Use find, or part=2 for the next.]")
    assert [word for part in parts for word in part.rpartition("\n")[0].split()] == FILLER.split()
    with pytest.raises(SidekickError, match="last is part 5"):
        excerpt(FILLER, part=6)


def test_a_matching_row_comes_with_its_heading_and_header():
    rows = "\n".join(f"| Town{n} | {n}0 |" for n in range(300))
    found = excerpt(f"{FILLER}\n## Fares\n| To | Price |\n|---|---|\n{rows}\n| Zürich | 412 |", find="zurich")
    assert found.startswith("## Fares\n| To | Price |\n…\n| Zürich | 412 |\n[Only passages")


@pytest.mark.parametrize(
    ("line", "query"),
    [
        ("Refunds take 14 days.", "what is the refund policy"),
        ("営業時間は九時からです。", "営業時間"),
        ("Die Lieferkosten", "kosten"),
    ],
)
def test_find_copes_with_endings_compounds_and_unspaced_scripts(line, query):
    found = excerpt(f"{FILLER}\n{line}\n{FILLER}", find=query)
    assert line in found
    assert len(found) < 600


def test_a_rare_word_outranks_a_common_one_and_the_rest_can_be_had():
    found = excerpt(f"{FILLER}\nHail is expected.", find="weather hail")
    assert "Hail is expected." in found
    assert "Weaker matches: part=2" in found


def test_no_match_is_said():
    assert excerpt(FILLER, find="(giraffe").startswith("[Nothing matches “(giraffe”")


@given(st.text("ab #|-\n.1", max_size=1500), st.text(max_size=8), st.integers(0, 600))
def test_the_budget_always_holds(text, query, budget):
    assert len(best_passages(text, query, budget)) <= budget


@pytest.mark.parametrize("query", ["7463", "7,463", "7.463"])
@pytest.mark.parametrize("written", ["7463", "7,463", "7.463", "7\u202f463", "7’463"])
def test_a_number_is_found_however_its_thousands_are_marked(written, query):
    found = excerpt(f"{FILLER}\nIt has {written} residents.\n{FILLER}\nIt had 17,4630.", find=query)
    assert written in found and "17,4630" not in found


ROWS = [[f"Town{n}", n * 7] for n in range(900)]
CSV = "To,Price\n" + "\n".join(f"{town},{price}" for town, price in ROWS)


@pytest.mark.parametrize(
    "text",
    [
        f"Fares\n{CSV}",
        f"Fares\n{CSV}".replace(",", "|"),
        json.dumps({"Fares": CSV}),
        json.dumps({"name": "Fares", "rows": ROWS, "columns": ["To", "Price"]}),
        json.dumps({"Fares": [["To", "Price"], *ROWS]}, indent=2),
        json.dumps({"Fares": [{"To": town, "Price": price} for town, price in ROWS]}, indent=2),
    ],
    ids=["csv", "bars", "text in JSON", "columns", "first row", "records"],
)
def test_a_row_comes_whole_with_its_title_and_header_in_any_layout(text):
    found = excerpt(text, find="812")
    assert all(word in found for word in ("Fares", "Price", "Town812", "5684")) and "Town500" not in found


def test_a_table_is_found_by_its_title_and_its_part_is_named():
    text = f"{FILLER}\nTable 4: Tolls\n| To | Price |\n|---|---|\n" + "".join(f"| Town{n} | 5 |\n" for n in range(30))
    found = excerpt(text, find="tolls")
    assert "| Town29 | 5 |" in found and "in part 5 of 5" in found
    assert "Town29" in excerpt(text, part=5)


def test_each_chinese_character_counts_as_a_word():
    assert word_count("今天天气很好，我们去 Central Park。") == 11
