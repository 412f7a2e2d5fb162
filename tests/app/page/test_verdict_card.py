"""The checklist and the verdict as the page's server renders them."""

from sidekick import Sidekick
from sidekick_app.page.chat.transcript import Seen, changed_turns
from sidekick_core.conversation import events as e
from sidekick_core.conversation.checklists import basis_of
from sidekick_core.conversation.verdicts import Happening
from tests.app.page.scenes import begun, finish
from tests.support.judge import need


def slots(journal, status):
    return changed_turns(Sidekick(journal.conversation), status, Seen())[-1]["slots"]


def test_the_checklist_shows_while_the_work_goes_on_until_a_steer_outdates_it():
    journal = begun()
    journal.add(e.Listed(checklist=e.Checklist(basis=basis_of(journal.view.task), points=[need("A <b> fare")])))
    assert "A &lt;b&gt; fare" in slots(journal, "working")["verdict"]
    journal.add(e.Steered(text="A hotel instead"))
    assert not slots(journal, "working")["verdict"]


def test_an_unchecked_verdict_says_what_happened_and_offers_a_retry():
    journal = begun()
    pushed = Happening(kind="push", outcome="edited", step=1, text="Notification: <i>Hi", rule="Always allow")
    finish(journal, status="unchecked", happened=[pushed], read_sources=False)
    shown = slots(journal, "unchecked")
    for words in ("What happened", "&lt;i&gt;Hi", "as you edited it", "Always allow", "No source was read"):
        assert words in shown["verdict"]
    assert "data-carry-on>Retry" in shown["next"]
