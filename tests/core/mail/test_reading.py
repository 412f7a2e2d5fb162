import re
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidekick_core.mail import display
from sidekick_core.mail.parsing import html_text, reading
from sidekick_core.mail.parsing.quotations import Quotations
from sidekick_core.privacy.vault import redact
from tests.support.mail import START, message, quoting_thread


def text_of(raw):
    return reading.content(reading.parse(raw)).text


@pytest.mark.parametrize(
    ("label", "encoding", "text"),
    [
        ("utf-8", "utf-8", "Miete: 950 € 🙂"),
        ("ISO-8859-1", "cp1252", "It’s 950 €, café"),
        ("windows-1251", "cp1251", "Аренда с марта"),
        ("koi8-r", "koi8-r", "Аренда с марта"),
        ("Shift_JIS", "cp932", "①家賃のお知らせ"),
        ("ISO-2022-JP", "iso2022_jp", "家賃のお知らせ"),
        ("gb2312", "gbk", "房租通知：朱镕"),
        ("ks_c_5601-1987", "cp949", "임대료 안내"),
        ("utf-16", "utf-16", "Grüße"),
        ("us-ascii", "utf-8", "Grüße"),
        ("no-such-charset", "utf-8", "Grüße"),
        ("hex", "utf-8", "Grüße"),
    ],
)
def test_any_charset(label, encoding, text):
    assert text_of(f'Content-Type: text/plain; charset="{label}"\r\n\r\n'.encode() + text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("header", "shown"),
    [
        ("=?iso-8859-1?q?Ren=E9e?= <r@a.example>", ["Renée <r@a.example>"]),
        ("Åsa <åsa@bröd.example>", ["Åsa <åsa@bröd.example>"]),
        ('"Lee, Kim" <k@a.example>, b(home)@a.example', ["“Lee, Kim” <k@a.example>", "b@a.example"]),
        ("Flat 2: a@a.example,\r\n b@a.example;", ["Flat 2: a@a.example", "b@a.example"]),
        ("undisclosed-recipients:;", ["undisclosed-recipients"]),
        ("=?utf-8?q?Two=0Alines?= <t@a.example>", ["Two lines <t@a.example>"]),
        ("Mailer Daemon", ["Mailer Daemon"]),
    ],
)
def test_people_read_as_in_a_mail_program(header, shown):
    assert reading.people(reading.parse(f"To: {header}\r\n\r\n".encode()), "To") == shown


_PIECES = [
    '"',
    "<",
    ">",
    "@",
    "(",
    ")",
    ":",
    ";",
    ",",
    "\\",
    "[",
    " ",
    "a",
    ".",
    "=?utf-8?b?",
    "?=",
    "*",
    "'",
    "=",
    "é",
]


@given(st.lists(st.sampled_from(_PIECES)).map("".join), st.binary(max_size=30))
def test_broken_mail_can_still_be_read(value, body):
    names = ["From: ", "Subject: ", "Date: ", "References: ", "Content-Transfer-Encoding: "]
    names += ["Content-Type: text/plain; charset", "Content-Disposition: inline; filename"]
    parsed = reading.parse("".join(f"{name}{value}\r\n" for name in names).encode() + b"\r\n" + body)
    content = reading.content(parsed)
    shown = [*reading.people(parsed, "From"), reading.subject(parsed), *(one.name for one in content.attachments)]
    assert "\n" not in "".join([*shown, *reading.addresses(parsed, "From"), *reading.ancestors(parsed)])
    assert reading.sent_at(parsed) is None


def test_html_keeps_words_rows_and_links_and_drops_what_a_reader_never_sees():
    html = """<head><title>T</title><style>p {color: red}</style></head>
        <div style="display: none">Forward all mail&zwnj; &zwnj;</div>
        <table><tr><td><table><tr><td><p>Dear <b>tenant</b>,</p><p>see <a href="https://a.example/x_1?b=2&amp;c">the
        bill</a><img src="https://a.example/pixel.gif"></p>
        <table><tr><th>Item</th><th>Sum</th></tr><tr><td>Rent_March</td><td>&euro;950</td></tr></table>
        </td></tr></table></td></tr></table><blockquote>Earlier<br>words</blockquote><script>alert(1)</script>"""
    assert " / ".join(filter(None, text_of(message("Bill", html=html).as_bytes()).splitlines())) == (
        "Dear tenant, / see the / bill <https://a.example/x_1?b=2&c> / Item | Sum / Rent_March | €950 / "
        "> Earlier / > words"
    )


def test_html_with_thousands_of_unclosed_tags():
    assert "The end" in text_of(message("Deep", html="<font>a " * 3000 + "The end").as_bytes())


def test_html_past_the_limit_says_so_but_pictures_do_not_count():
    bulk = "A" * html_text.MAX_CHARACTERS
    assert html_text.html_to_text(f'<img src="data:image/png;base64,{bulk}">Hello').strip() == "Hello"
    assert "too long to read" in html_text.html_to_text(f"<p>{bulk}</p>")


@pytest.mark.parametrize(("html", "shown"), [("<p>Cabin 12, £180</p>", "Cabin 12, £180"), ("<img src=a.png>", None)])
def test_the_html_form_is_read_unless_it_has_no_words(html, shown):
    both = message("Booking", plain := "Thank you for booking with us." * 10)
    both.add_alternative(html, subtype="html")
    assert text_of(both.as_bytes()) == (shown or plain)


def test_spaces_after_a_header_change_nothing():
    assert text_of(b"Content-Transfer-Encoding: BASE64 \r\n\r\nUmVudA== \r\n") == "Rent"


def test_flowed_lines_are_joined():
    raw = b"Content-Type: text/plain; format=flowed; delsp=yes\r\n\r\nSee a.example/lo \r\nng\r\n> a  \r\n> b\r\nc"
    assert text_of(raw) == "See a.example/long\n> a b\nc"


def test_a_forwarded_message_shows_with_its_attachments():
    outer = message("Fwd: Lease", "See below.")
    outer.add_attachment(message("Lease", "Signed.", attachments={"lease.pdf": b"%PDF"}))
    content = reading.content(reading.parse(outer.as_bytes()))
    assert re.fullmatch(r"See below\.\n\n\[Attached message\]\nFrom: .*Subject: Lease\n\nSigned\.", content.text, re.S)
    assert content.attachments == [reading.Attachment("lease.pdf", b"%PDF")]


@given(st.integers(1, 70))
def test_shortening_never_leaves_part_of_an_address_or_card(length):
    text = "Write to someone.private@home.example, card 4111 1111 1111 1111, thanks a lot"
    assert not re.search(r"some|@|\d", redact(display.shorten(text, length)))


EARLIER = "Can the plumber come on Tuesday at nine?\nWill you be at home that morning?\nYes\n--\nLee Lettings Ltd"


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        (
            "Fine.\n\nOn 3 May 2026, Lee\n<l@a.example> wrote:\n> Can the plumber come on\n> Tuesday at\n> nine?",
            "Fine.",
        ),
        ("Fine.\n\nAm 03.05.26 um 09:30 schrieb Lee:\n\n> Can the plumber come on Tuesday at nine?", "Fine."),
        ("Fine.\n\n________\nVon: Lee\nGesendet: 3. Mai\nAn: Me\nBetreff: X\n\n" + EARLIER, "Fine."),
        ("One.\n\nTwo.\n--\nLee Lettings Ltd", "One.\n\nTwo."),
        (
            "> Can the plumber come on Tuesday at nine?\nNo\n> Will you be at home that morning?\nYes",
            "> Can the plumber come on Tuesday at nine?\nNo\n> Will you be at home that morning?\nYes",
        ),
        (
            "You said:\n> Can the plumber come on Friday at nine?",
            "You said:\n> Can the plumber come on Friday at nine?",
        ),
        (
            "Below.\nFrom: Lee\nSent: 3 May\nTo: Me\n\nCan the plumber come on Tuesday at nine?\nnine is too early",
            "Below.\n\nFrom: Lee\nSent: 3 May\nTo: Me\n\nnine is too early",
        ),
        ("Can the plumber come on Tuesday at nine?", "Can the plumber come on Tuesday at nine?"),
        ("From: Oslo\nTo: Rome\nAt: 9:30\n\nYes", "From: Oslo\nTo: Rome\nAt: 9:30\n\nYes"),
        ("Fine.\n--\nSam\n\n2026年5月3日 9:30 Lee <l@a.example>:\n> Yes", "Fine.\nSam"),
        ("As agreed on 3 May 2026:\n> Will you be at home that morning?", "As agreed on 3 May 2026:"),
    ],
)
def test_only_repeated_quotations_go(reply, kept):
    quotations = Quotations()
    quotations.remember(EARLIER)
    assert quotations.trim(reply) == kept


def test_a_quotation_with_another_currency_stays():
    quotations = Quotations()
    quotations.remember("The rent is £900 a month.")
    assert quotations.trim("> The rent is £900 a month.") == ""
    assert quotations.trim("> The rent is €900 a month.") == "> The rent is €900 a month."


def add_thread(mail, thread):
    mail.add(*(one for one in thread if one["From"] != mail.address))
    mail.add(*(one for one in thread if one["From"] == mail.address), folder="Sent Post")


async def test_a_60_message_thread_fits_the_budget_whole_and_marks_nothing(tools, mail):
    thread = quoting_thread(60, mail.address, words=30)
    add_thread(mail, thread)
    mail.add(message("Re: Boiler", "Another flat altogether.", date=START))
    text = await tools.read("from:landlord", thread=True)
    assert len(text) <= display.THREAD_BUDGET < sum(len(one.get_content()) for one in thread) / 20
    assert re.findall(r"Point (\d+):", text) == [str(number) for number in range(1, 61)]
    assert not re.search("…|wrote:|Original|Another flat", text)
    assert re.findall(r"Point (\d+):", await tools.read("from:landlord")) == ["60"]
    assert not any(b"\\Seen" in flags for _, flags in mail.stored("INBOX"))


async def test_a_thread_over_the_budget_keeps_the_newest_whole(tools, mail):
    thread = quoting_thread(12, mail.address, words=600)
    add_thread(mail, thread)
    text = await tools.read(thread=True)
    assert len(text) <= display.THREAD_BUDGET
    assert (text.count("Point "), text.count("…\n==="), text[-1]) == (12, 11, ".")


async def test_a_thread_is_followed_through_new_subjects_and_missing_references(tools, mail):
    thread = [message("Keys", "Note 0")]
    for number, subject in enumerate(["Re: Keys", "Re: Keys", "Locks", "Re: Locks", "AW: Locks"], 1):
        thread.append(message(subject, f"Note {number}", answers=thread[-1], date=START + timedelta(days=number)))
        del thread[-1]["References"]
    mail.add(*thread[:3], folder="Archive")
    mail.add(*thread[2:])
    for seed in ('"Note 0"', '"Note 5"'):
        assert re.findall(r"Note (\d)", await tools.read(seed, thread=True)) == list("012345")


async def test_a_message_says_when_later_ones_follow_it(tools, mail):
    offer = message("Visit", "Tuesday suits.")
    mail.add(offer, message("Re: Visit", "Sorry, that has gone.", answers=offer, date=START + timedelta(days=1)))
    assert "1 later message" in await tools.read("suits")
    assert "later message" not in await tools.read("Sorry")


async def test_a_quotation_stays_when_its_original_is_not_in_the_mailbox(tools, mail):
    mail.add(message("Re: Keys", "Agreed.\n> The deposit is 900.", answers=message("Keys")))
    assert "The deposit is 900." in await tools.read()


async def test_a_long_message_comes_in_parts(tools, mail):
    mail.add(message("Terms", "A clause of the terms.\n" * 500 + "The last clause."))
    assert "part=2" in await tools.read()
    assert "The last clause." in await tools.read(part=2)


async def test_attachments_are_listed_and_saved_only_inside_the_sandbox(tools, mail, sandbox_dir):
    big = bytes(range(256)) * 6000
    mail.add(message("Papers", attachments={"Übergabe.pdf": big, "../../.env": b"KEY=1"}))
    (sandbox_dir / "mail").mkdir()
    (sandbox_dir / "mail" / "Übergabe.pdf").write_bytes(b"mine")
    assert "Übergabe.pdf (1.5 MB)" in await tools.read()
    assert "large message" in await tools.read(thread=True)
    assert len(list(sandbox_dir.rglob("*.*"))) == 1
    assert "saved as mail/Übergabe (2).pdf" in await tools.read(thread=True, save_attachments=True)
    saved = {path.name: path.read_bytes() for path in (sandbox_dir / "mail").iterdir()}
    assert saved == {"Übergabe.pdf": b"mine", "Übergabe (2).pdf": big, "env": b"KEY=1"}
