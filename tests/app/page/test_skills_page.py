from playwright.sync_api import expect

from sidekick_core.errands.store import list_errands
from sidekick_core.settings import Settings
from sidekick_core.skills import store
from tests.support.model import call, say
from tests.support.page import ask, expect_verdict, open_settings

CODE = "MILES = 12\nif MILES < 100:\n    print(f'<b>{MILES * 1.609:.1f} km</b>')"


def test_a_met_task_is_kept_edited_given_to_an_errand_and_deleted(model, open_page):
    keep = call("save_skill", name="to-km", description="Turn miles into km", instructions="Run its code.", code=CODE)
    model.script(call("run_python", code=CODE), say("19.3 km."), keep, say("Kept."))
    page = open_page()
    ask(page, "What is 12 miles in km?")
    expect_verdict(page)
    page.get_by_role("button", name="Keep as a skill").click()
    assert page.locator(".approval pre").text_content() == CODE
    page.click("#approve")
    expect_verdict(page)
    expect(page.get_by_role("button", name="Keep as a skill")).to_have_count(0)

    (Settings.current().home / "skills" / "empty").mkdir()
    open_settings(page)
    panel = page.locator("#skills-panel")
    panel.scroll_into_view_if_needed()
    expect(panel.locator("li").first).to_contain_text("Skipped. It needs a SKILL.md")
    panel.locator("li").last.get_by_role("button", name="Edit").click()
    panel.get_by_label("Code").fill("MILES = ")
    panel.get_by_role("button", name="Save skill").click()
    expect(panel.locator("form .trouble")).to_contain_text("not valid Python")
    panel.get_by_label("Code").fill("MILES = 3")
    panel.get_by_role("button", name="Save skill").click()
    expect(panel.locator("form")).to_be_hidden()

    page.get_by_role("button", name="New errand").click()
    page.get_by_label("What to do").fill("Convert my miles")
    page.get_by_label("Skill that does it").select_option("to-km")
    expect(page.get_by_label("Its values")).to_have_value("MILES = 3")
    page.get_by_label("Its values").fill("MILES = 5")
    page.get_by_role("button", name="Save errand").click()
    expect(page.get_by_label("Its values")).to_be_hidden()
    panel.scroll_into_view_if_needed()
    expect(panel).to_contain_text("Does the errand “Convert my miles”")
    assert list_errands()[0].code() == "MILES = 5"
    for words in ("Delete", "Really delete?"):
        panel.locator("li").last.get_by_role("button", name=words, exact=True).click()
    expect(panel.locator("li")).to_have_count(1)
    assert store.names() == ["empty"]
