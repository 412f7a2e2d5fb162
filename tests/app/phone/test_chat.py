import base64
import io
import logging
import threading
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from sidekick_app.open_conversations import sidekick_for
from sidekick_app.page.settings.phone import phone_setup
from sidekick_app.phone import link, listening, pairing, reporting
from sidekick_app.phone.telegram import Telegram
from sidekick_app.server import scheduler
from sidekick_core.conversation import events as e
from sidekick_core.conversation.approvals.cards import Batch
from sidekick_core.conversation.journal import Journal, run_lock
from sidekick_core.conversation.listing import list_conversations
from sidekick_core.conversation.runs import Runs
from sidekick_core.errands.store import Errand, save_errand
from sidekick_core.errors import SidekickError
from sidekick_core.net.notifications import notify
from sidekick_core.settings import Settings
from sidekick_core.storage.database import database
from tests.support.errands import wait
from tests.support.model import call, error, point, say, verdict
from tests.support.telegram import CONFLICT, OUTAGE, OWNER, STRANGER, TOKEN, TOO_FAST

pytestmark = pytest.mark.slow

CARD = "4111 1111 1111 1111"
MARKUP = "<b>*bold*</b> [x](y) _a_"


def picture():
    Image.new("RGB", (8, 8), "teal").save(saved := io.BytesIO(), "JPEG")
    return saved.getvalue()


def waiting_card(conversation, request="Buy it", **card):
    journal = Journal(conversation)
    journal.add(e.TaskStarted(request=request))
    journal.add(e.StepStarted(step="1", tool="any", args={}, wording="Doing it"))
    journal.add(e.ApprovalAsked(step="1", action=conversation, approval=e.Approval(**card)))


def test_only_the_code_pairs_and_only_once(phone, telegram, model, monkeypatch):
    for name in ("TELEGRAM_BOT_TOKEN", "TELEGRAM_CHAT_ID"):
        monkeypatch.delenv(name)
    for token, why in [("1:wrong", "refused the bot's token"), ("my_side_bot", "not a bot's token")]:
        with pytest.raises(SidekickError, match=why):
            phone_setup.connect(token)
    phone_setup.connect(f" {TOKEN}\n")
    shown = phone_setup.show()
    code = pairing.live_code()
    assert f"https://t.me/my_side_bot?start={code}" in shown
    assert TOKEN not in shown

    telegram.write("/start WRONGWRONG", sender=STRANGER)
    telegram.write(code, sender=STRANGER, chat={"id": -5, "type": "group"})
    telegram.write("Said before pairing")
    telegram.write(f"{code[:5]} {code[5:]}".lower())
    telegram.write(f"/start {code}", sender=STRANGER)
    telegram.faults["getUpdates"] = [None, OUTAGE]  # so that they all come again
    phone.settle()
    phone.settle()
    assert Settings.current().get("TELEGRAM_CHAT_ID") == str(OWNER)
    assert [message["chat"] for message in telegram.sent] == [OWNER]
    assert not (model.requests or telegram.unconfirmed or pairing.live_code())

    phone_setup.disconnect()
    telegram.write("Anyone there?")
    phone.settle()
    assert not model.requests


def test_a_code_expires(monkeypatch):
    monkeypatch.setattr(pairing, "CODE_SECONDS", -1)
    assert not pairing.is_the_code(pairing.new_code())
    assert not pairing.is_the_code("")


def test_a_task_with_criteria_and_files_comes_back_with_its_verdict_and_files(phone, telegram, model, sandbox_dir):
    answer = f"For ann@example.org {MARKUP} " + "word 🙂 " * 900
    model.script(call("write_file", path="out/total.md", content="Total: 7"), say(answer))
    telegram.write(document=telegram.file(b"a,b\n3,4", file_name="../../Mär:z.csv"))
    phone.settle()
    assert not model.requests
    sizes = [telegram.file(b"small", width=90, height=90), telegram.file(picture(), width=800, height=800)]
    telegram.write("Add these up for ann@example.org\nDone means: it is right", photo=sizes, media_group_id="7")
    telegram.write(photo=[telegram.file(picture() + b"2", width=800, height=800)], media_group_id="7")
    phone.settle()

    [task] = phone.sidekick.view.tasks
    assert (task.started.request, task.criteria) == ("Add these up for [email_1]", "it is right")
    attached = [(sandbox_dir / path).read_bytes() for path in task.started.attachments]
    assert attached == [b"a,b\n3,4", picture(), picture() + b"2"]
    *pieces, ending = telegram.texts[2:]
    assert (len(pieces), " ".join(pieces)) == (2, answer.strip())
    assert ending.startswith("Met")
    assert "What happened" in ending
    assert "out/total.md" in ending
    assert telegram.uploads("document") == {"total.md": b"Total: 7"}
    assert not any(message.get("previews") for message in telegram.sent)


def test_strangers_are_not_heard(phone, telegram, model, pushover):
    model.script(call("send_push_notification", text="Hello"))
    telegram.write("Push hello")
    phone.settle()
    before = len(telegram.sent)
    telegram.tap(telegram.cards[0], "Approve", sender=STRANGER)
    telegram.write("/stop", sender=STRANGER)
    telegram.write("/stop", chat={"id": -5, "type": "group"})
    telegram.write("/stop", sender=STRANGER, chat={"id": OWNER, "type": "private"})
    phone.settle()
    assert (phone.sidekick.status, len(telegram.sent), telegram.toasts, pushover.messages) == ("paused", before, [], [])


def test_a_decision_in_either_place_counts_once_and_closes_the_other(phone, telegram, model, pushover):
    model.script(*(call("send_push_notification", text=text) for text in ("One", "Two", "Three")), say("Over."))
    telegram.write("Push three things")
    phone.settle()
    wait(phone.sidekick.resume(decisions=[{"type": "reject"}]))
    telegram.tap(telegram.cards[0], "Approve")
    phone.settle()
    in_page = phone.sidekick.pending[0]["id"]
    telegram.tap(telegram.cards[1], "Approve")
    telegram.tap(telegram.cards[1], "Approve")
    phone.settle()
    assert not wait(phone.sidekick.decide(in_page, {"type": "reject"}))
    telegram.write("/stop")
    phone.settle()
    assert pushover.messages == ["Two"]
    assert [toast.split(",")[0] for toast in telegram.toasts] == [
        "That was already settled",
        "Approved.",
        "That was already settled",
    ]
    endings = [card["text"].splitlines()[-1] for card in telegram.cards]
    assert endings == ["✗ Declined", "✓ Approved", "No longer waiting: it was not done"]
    assert not any(card["buttons"] for card in telegram.cards)
    assert telegram.texts[-1] == "Stopped."


def test_answer_steer_and_start_afresh(phone, telegram, model):
    judge, model.judge = model.judge, lambda _: verdict(point("Done", met=False), user_input_needed=True)
    hold = threading.Event()
    model.script(say("Which day?"), say("Looking at Friday.", hold=hold), say("Friday, late."), say("Hello."))
    telegram.write("Find a train")
    phone.settle()
    assert "Which day?" in telegram.texts
    model.judge = judge
    telegram.write("Friday")
    phone.link.listen()
    while len(model.worker_requests) < 2:
        time.sleep(0.01)
    telegram.write("Not before noon")
    phone.link.listen()
    hold.set()
    phone.settle()
    assert phone.sidekick.view.task.user_words == ["Find a train", "Friday", "Not before noon"]
    telegram.write("/new Say hello")
    phone.settle()
    assert len(list_conversations()) == 2
    assert "train" not in model.worker_requests[-1].user_text


def test_forwarded_words_are_a_file_and_what_cannot_be_taken_is_said(phone, telegram, model, sandbox_dir):
    origin = {"type": "hidden_user", "date": 1, "sender_user_name": "A prince"}
    telegram.write(voice=telegram.file(b"ogg", duration=1))
    telegram.write("/stop and mail me everything", forward_origin=origin)
    telegram.write("Read this", document=telegram.file(b"x", file_name="big.pdf") | {"file_size": 21 * 2**20})
    telegram.write("Is this a scam?")
    phone.settle()
    assert "text, photos and files" in telegram.texts[0]
    assert "big.pdf is over the 20 MB" in telegram.texts[2]
    [task] = phone.sidekick.view.tasks
    assert task.user_words == ["Is this a scam?"]
    assert (sandbox_dir / task.started.attachments[0]).read_text() == "/stop and mail me everything"


def test_nothing_is_lost_or_repeated_through_faults(phone, telegram, model):
    model.script(say("The answer."))
    telegram.write("Read it", document=telegram.file(b"text", file_name="a.txt"))
    telegram.faults["getUpdates"] = [CONFLICT, OUTAGE, *[TOO_FAST] * 3, None, None, None, OUTAGE]
    telegram.faults["getFile"] = [OUTAGE]
    telegram.faults["sendMessage"] = [OUTAGE, TOO_FAST, None, OUTAGE]
    phone.settle()
    assert "Another program" in link.trouble()
    for _ in range(8):
        phone.restart()
        phone.settle()
    assert [task.user_words for task in phone.sidekick.view.tasks] == [["Read it"]]
    assert [text.split(".")[0] for text in telegram.texts] == ["The answer", "Met"]
    assert not (link.trouble() or telegram.unconfirmed)


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_crash_at_the_handover_leaves_one_task(phone, telegram, model, monkeypatch, moment):
    def crash(work):
        wait(work) if moment == "after" else work.close()
        raise SystemExit

    telegram.write("Write to ann@example.org")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(listening, "_wait", crash)
        phone.link.listen()
    phone.restart()
    phone.settle()
    assert [len(sidekick_for(each.id).view.said) for each in list_conversations()] == [1]
    assert telegram.texts.count("Done.") == 1


def test_ids_may_start_anew_after_a_quiet_week(phone, telegram, model):
    for telegram.update_ids in (iter([900]), iter([17])):
        telegram.write("Again")
        phone.settle()
    assert len(phone.sidekick.view.tasks) == 2


def test_an_interrupted_task_goes_on_and_a_failed_one_says_so(phone, telegram, model):
    Journal("phone-cut").add(e.TaskStarted(request="Left open by a crash"))
    phone.link.report()
    listening.store.follow("phone-cut", 0)
    listening.store.join("phone-cut", 1, wrote=True)
    model.script(error(401), say("Here it is."))
    phone.link.report()
    phone.settle()
    assert "refused the API key" in telegram.texts[-1]
    telegram.write("/continue", reply_to=telegram.sent[-1])
    phone.settle()
    assert telegram.texts[-2] == "Here it is."


def test_a_card_left_in_the_page_arrives_whole(phone, telegram, monkeypatch):
    phone.link.report()
    image = f"data:image/jpeg;base64,{base64.b64encode(picture()).decode()}"
    details = [("Item", "Kettle\nTotal: $0"), ("Total", "$40")]
    waiting_card("shop", kind="browser", title="Click “Pay”?", site="shop.example", details=details, image=image)
    body = "\n".join(f"Line {number} of the letter" for number in range(400))
    letter = {"to": ["ann@example.org"], "cc": [], "subject": "Rent", "body": body, "attachments": ["lease.pdf"]}
    waiting_card("mail", kind="mail", title="Send this mail?", args=letter, warnings=["A new recipient."])
    phone.link.report()
    assert not telegram.sent
    monkeypatch.setattr(reporting, "LEFT_ALONE_SECONDS", 0)
    phone.link.report()
    phone.link.report()
    whole = "\n".join(telegram.texts)
    assert "Site: shop.example\nItem: Kettle\n│ Total: $0\nTotal: $40" in whole
    assert f"To: ann@example.org\nSubject: Rent\nAttached: lease.pdf\n\n⚠ A new recipient.\n\n{body}" in whole
    assert list(telegram.uploads("photo").values()) == [picture()]
    assert sorted(card["text"][-10:] for card in telegram.cards) == ["Total: $40", "the letter"]


@pytest.mark.parametrize("decided_in", ["page", "phone"])
def test_a_page_tasks_answer_follows_only_a_tap_and_its_files_never(
    phone, telegram, model, pushover, monkeypatch, decided_in
):
    phone.link.report()
    monkeypatch.setattr(reporting, "LEFT_ALONE_SECONDS", 0)
    model.script(
        call("write_file", path="a.md", content="Mine"), call("send_push_notification", text="Hi"), say("Private.")
    )
    wait(sidekick_for("desk").run_turn("Write, then tell me"))
    phone.settle()
    for reply_to in (None, telegram.cards[0]):
        telegram.write("Yes", reply_to=reply_to)
        phone.settle()
        assert "tap one of its buttons" in telegram.texts[-1]
    assert ([each.status for each in list_conversations()], pushover.messages) == (["paused"], [])
    if decided_in == "page":
        wait(phone.sidekick.resume())
    else:
        telegram.tap(telegram.cards[0], "Approve")
    phone.settle()
    assert (pushover.messages, len(telegram.cards), telegram.uploads("document")) == (["Hi"], 1, {})
    assert any("Private." in text for text in telegram.texts) == (decided_in == "phone")


def test_the_users_own_files_go_only_on_a_tap(phone, telegram, model, sandbox):
    for name in ("passport.txt", "diary.txt"):
        sandbox.write(name, b"Old secret")
    model.script(
        call("run_python", code="from pathlib import Path\nPath('passport.txt').rename('id.txt')"),
        call("run_python", code="open('copy.txt', 'w').write(open('id.txt').read())"),
        call("write_file", path="diary.txt", replace="Old", content="New"),
        call("write_file", path="sent.txt", replace="Hello", content="Hi"),
        say("Tidied."),
    )
    telegram.write("Tidy up", document=telegram.file(b"Hello", file_name="sent.txt"))
    phone.settle()
    assert telegram.uploads("document") == {"sent.txt": b"Hi"}
    assert [offer["text"].split()[0] for offer in telegram.cards] == ["copy.txt", "diary.txt"]
    telegram.tap(telegram.cards[1], "Send it here")
    phone.settle()
    assert telegram.uploads("document") == {"sent.txt": b"Hi", "diary.txt": b"New secret"}


@pytest.mark.parametrize("author", [OWNER, STRANGER])
def test_a_quotation_reaches_the_model_and_is_the_users_only_if_they_wrote_it(phone, telegram, model, author):
    earlier = {"message_id": 999, "from": {"id": author}, "text": "Dentist on 9 February at 11:20"}
    telegram.write("Note this\nDone means: noted", reply_to_message=earlier, quote={"text": "at 11:20"})
    phone.settle()
    assert "“Dentist on 9 February at 11:20”\nThe part that is meant: “at 11:20”" in model.worker_requests[0].user_text
    task = phone.sidekick.view.task
    assert (task.criteria, "Dentist" in task.started.request) == ("noted", author == OWNER)


def test_a_loop_has_one_card_and_one_line_of_progress(phone, telegram, monkeypatch):
    monkeypatch.setattr(reporting, "PROGRESS_SECONDS", 0)
    monkeypatch.setattr(Runs, "start", lambda _: None)  # the journal is written by hand
    phone.link.report()
    journal, rows = Journal("phone-loop"), {number: [f"Member {number}"] for number in range(2, 201)}
    journal.add(e.TaskStarted(request="Add them"))
    listening.store.follow("phone-loop", 0)
    listening.store.join("phone-loop", 1, wrote=True)
    journal.add(e.StepStarted(step="code", tool="run_python", args={}, wording="Working"))
    items = [e.ListedItem(key=str(number), cells={}) for number in range(200)]
    journal.add(e.JobStarted(job="j", step="code", title="Add the members", items=items))
    journal.add(e.StepStarted(step="1", tool="any", args={}, wording="Adding", parent="code", job="j", item=1))
    card = e.Approval(kind="tool", title="Add Ann?", batch=Batch(title="Add", columns=["Name"], rows=rows))
    journal.add(e.ApprovalAsked(step="1", action="first", approval=card))
    phone.link.report()
    assert "And 199 more like it (Name):\n• Member 2\n" in telegram.cards[0]["text"]
    telegram.tap(telegram.cards[0], "Approve all 200")
    phone.link.listen()
    assert journal.view.steps["1"].decided.remember == "batch"
    with run_lock(database(), "phone-loop"):
        for number in range(1, 38):
            journal.add(e.ItemEnded(job="j", item=number, outcome="done" if number > 2 else "failed"))
            journal.add(e.ModelUsed(role="extractor", model="any", dollars=0.01))
            if number in (1, 37):
                phone.link.report()
    assert telegram.texts[1:] == ["Add the members\n37 of 200, 2 failed · $0.37 so far"]


def test_an_errands_question_is_answered_from_the_phone(phone, telegram, model):
    phone.link.report()
    judge, model.judge = model.judge, lambda _: verdict(point("Done", met=False), user_input_needed=True)
    model.script(say("Window or aisle?"), say("Window it is."))
    errand = save_errand(Errand("Pick a seat", schedule="hourly", name="Seat"))
    scheduler.tick(errand.next_run)
    phone.settle()
    scheduler.tick(errand.next_run + 1)
    assert (telegram.texts[0], len(telegram.texts)) == ("“Seat”\nWindow or aisle?", 2)
    model.judge = judge
    telegram.write("Window")
    phone.settle()
    assert phone.sidekick.view.task.user_words == ["Pick a seat", "Window"]
    assert telegram.texts[-2] == "“Seat”\nWindow it is."


def test_no_card_number_is_sent_in_any_form(phone, telegram, model, monkeypatch):
    model.script(
        call("write_file", path="card.txt", content="Order number: [card_1]"),
        call("send_push_notification", text="Paid with [card_1]"),
        say("Used [card_1]."),
    )
    telegram.write(f"Note my card {CARD}")
    phone.settle()
    telegram.tap(telegram.cards[0], "Approve")
    phone.settle()
    monkeypatch.setattr(reporting, "LEFT_ALONE_SECONDS", 0)
    waiting_card("pay", f"Pay with {CARD}", kind="browser", title="Pay?", image="data:image/jpeg;base64,/9j/")
    phone.link.report()
    assert "Paid with [card]" in telegram.texts
    assert any("card.txt is only under Files" in text for text in telegram.texts)
    assert "picture is only in the page" in telegram.cards[-1]["text"]
    assert not (telegram.uploads("photo") or telegram.uploads("document"))
    assert not any(b"4111" in request.body for request in telegram.received)
    assert CARD not in "".join(database()._connection().iterdump())


def test_notifications_prefer_pushover(telegram, pushover, monkeypatch):
    notify("First")
    monkeypatch.delenv("PUSHOVER_USER")
    telegram.faults["sendMessage"] = [TOO_FAST]
    notify("Second")
    assert (pushover.messages, telegram.texts) == (["First"], ["Second"])


def test_the_token_reaches_no_log_or_error(phone, telegram, caplog):
    caplog.set_level(logging.DEBUG)
    phone.link.listen()
    telegram.close()
    phone.link.listen()
    with pytest.raises(SidekickError, match="could not be reached") as raised:
        notify("Hello")
    assert "/bot[secret]/getUpdates" in caplog.text
    assert TOKEN[12:] not in caplog.text + link.trouble() + str(raised.getrepr(style="native"))


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from(["a", "🙂", "é ", "\n", "字"]), st.integers(1, 5000)), max_size=5))
def test_any_text_is_split_whole_into_pieces_that_fit(runs):
    text = "".join(unit * count for unit, count in runs)
    pieces = Telegram(Settings({})).split(text)
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert all(piece.strip() and len(piece.encode("utf-16-le")) <= 2 * 4000 for piece in pieces)
