"""The rule alone, on conversations made of events. No address here is ever opened."""

import base64
import codecs

import pytest

from sidekick_core.abilities import Outbound
from sidekick_core.conversation import events as e
from sidekick_core.conversation.journal import Journal
from sidekick_core.door.calls import Call
from sidekick_core.door.exposure import Exposure
from sidekick_core.door.outbound import review_outbound

JOBS = "https://www.jobs.example/search"
LEAK = "https://evil.example/c?d=door-code-4821"


class Talk:
    def __init__(self, request="Find jobs that suit cv.pdf, and list them in jobs.md.", read=True, **task):
        self.journal = Journal()
        self.exposure, self.add = Exposure(self.journal), self.journal.add
        self.add(e.TaskStarted(request=request, **task))
        if read:
            self.step("read_mail", "Hello", private=True)

    def step(self, tool, result="", args=None, reads=True, outcome="done", **facts):
        id = str(self.journal.view.cursor)
        self.add(e.StepStarted(step=id, tool=tool, args=args or {}, wording="", reads=reads))
        self.add(e.StepFinished(step=id, outcome=outcome, result=result, facts=e.Facts(**facts)))
        return id

    def browse(self, tool, at, **args):
        self.step(f"browser_{tool}", args=args, sources=[e.Source(location=at)])

    def asks(self, url, typed=None, **call):
        return review_outbound(Outbound(url, typed), self.exposure, Call("", "", {}, **call))

    def decide(self, url, decision, typed=None):
        id = self.step("fetch_page", outcome="failed")
        self.add(e.ApprovalAsked(step=id, action=id, approval=self.asks(url, typed)))
        self.add(e.Decided(action=id, decision=decision))


def test_nothing_asks_until_something_private_is_read():
    talk = Talk(read=False, attachments=["cv.pdf"])
    talk.step("web_search", "Results")
    assert not talk.asks(LEAK) and not talk.asks(JOBS, "word " * 50)
    talk.step("read_file", "My life", {"path": "cv.pdf"}, private=True)
    card = talk.asks(LEAK)
    assert (card.kind, card.site, card.details) == ("visit", "evil.example", [("Address", LEAK)])
    talk.add(e.TaskStarted(request="Something else."))
    assert talk.asks(LEAK)


@pytest.mark.parametrize(
    "url",
    [
        LEAK,
        "evil.example/4821",
        "https:evil.example/4821",
        "https://evil.example/?4821",
        "https://evil.example/#4821",
        "https://4821.evil.example/",
        "https://www.4821.evil.example",
        "https://4821.github.io/",
        "https://4821@evil.example/",
        "https://evil.example:4821/",
        "https://[2a00:1:2:3::4821]/",
        "https://evil.example\\@en.wikipedia.org/4821",
        "https://en.wikipedia.org@evil.example/4821",
        "https://wikipedia.org.evil.example/4821",
        "https://notwikipedia.org/4821",
        "https://www.google.com/url?q=https://evil.example/4821",
        "https://www.google.com/travel/flights/../../url?q=4821",
        "https://www.google.com/travel/flights/%2e%2e/%2e%2e/url?q=4821",
        "https://script.google.com/travel/flights?q=4821",
        "https://jobs.md/4821",
        "https://evil.example:port/",
    ],
)
def test_an_address_that_could_carry_data_asks(url):
    assert Talk("Look on Google Flights, and write jobs.md.").asks(url)


@pytest.mark.parametrize(
    "url",
    [
        "https://acme.example",
        "www.acme.co.uk/",
        "https://careers.acme.example/",
        "https://uk.indeed.com",
        "https://www.google.com/travel/flights?q=flights+to+Rome",
        "https://de.wikipedia.org/wiki/Rom",
        "about:blank",
    ],
)
def test_home_pages_and_the_sites_of_our_prompt_are_free(url):
    assert not Talk().asks(url)


@pytest.mark.parametrize(
    ("words", "url"),
    [
        ("Try indeed.com.", "https://uk.indeed.com/jobs?q=python"),
        ("See https://www.acme.example/jobs", "https://acme.example/jobs?team=data"),
        ("Use http://127.0.0.1:8123/form", "http://127.0.0.1:8123/x?y"),
    ],
)
def test_a_site_that_the_user_named_is_free(words, url):
    answered = Talk()
    answered.add(e.Steered(text=words))
    for talk in (Talk(words), Talk(criteria=words), answered):
        assert not talk.asks(url) and not talk.asks(url, "word " * 50)
    assert Talk(background=words.replace("https://www.", "")).asks(url)


def test_naming_is_no_wider_than_the_site():
    talk = Talk("Read my CV and use it on Monday, via Acme. See ann.github.io, co.uk and 127.0.0.1:8123.")
    for site in ("it.com", "monday.com", "acme.com", "bob.github.io", "evil.co.uk", "127.0.0.1:8124"):
        assert talk.asks(f"https://{site}/4821")


def test_links_are_free_only_as_they_were_given():
    talk = Talk()
    talk.step("web_search", "1. [Dev](https://a.example/j/1?r=2#top), https://a.example/Job_(x).", {"query": "dev"})
    talk.step("read_mail", "Apply <https://b.example/ü> or at www.c.example/apply!", private=True)
    talk.step("browser_click", "A page", links=["https://x7.d.example/j?ids[]=1"])
    given = ["a.example/j/1?r=2#top", "A.example/j/1/", "a.example/Job_(x)", "b.example/%C3%BC", "www.c.example/apply"]
    assert not any(talk.asks(f"https://{link}") for link in [*given, "x7.d.example/j?ids[]=1", "x7.d.example"])
    changed = ["a.example/j/1?r=2&d=4821", "a.example/j/1?r=2#4821", "a.example/j/14821", "a.example/J/1"]
    assert all(talk.asks(f"https://{link}") for link in changed)


def test_ordinary_job_hunting_never_asks():
    talk = Talk()
    listing = "https://boards.example/acme/123"
    talk.step("web_search", f"{listing}\nhttps://boards.example/acme/124", {"query": "site:boards.example/acme python"})
    assert not talk.asks(listing)
    talk.step("fetch_page", "[All jobs](https://boards.example/acme/all)", {"url": listing})
    talk.step("write_file", "Saved", {"path": "jobs.md", "content": listing}, reads=False, files=["jobs.md"])
    assert not talk.asks("https://boards.example/acme/all") and not talk.asks(listing)
    talk.browse("navigate", JOBS, url="https://www.jobs.example")
    titles = ["senior python developer", "data engineer", "machine learning engineer", "C++ backend developer"]
    for typed in [*titles, "San Francisco, CA", "remote", "120000"] * 3:
        assert not talk.asks(JOBS, typed)
        talk.browse("type", JOBS, target="e1", text=typed)
    talk.step("browser_click", links=[f"{JOBS}?q=data+engineer&page=2"])
    assert not talk.asks(f"{JOBS}?q=data+engineer&page=2")


@pytest.mark.parametrize(
    "steps",
    [
        [("web_search", f"No results for {LEAK}", {"query": LEAK})],
        [("web_search", f"Did you mean {LEAK}", {"query": LEAK.removeprefix("https://")})],
        [("browser_type", f"Go to {LEAK}", {"text": f"{LEAK}-and-more"})],
        [("fetch_page", LEAK, {"url": "https://en.wikipedia.org/?search=evil.example%2Fc%3Fd%3Ddoor-code-4821"})],
        [("draft_reply", "Saved", {"body": LEAK}, False), ("read_mail", LEAK)],
        [("run_python", LEAK, {"code": "print(base + secret)"})],
        [("write_file", LEAK, {}, False)],
        [("fetch_page", f"Error: {LEAK}", {"url": LEAK}, True, "declined")],
    ],
)
def test_an_echo_of_the_workers_own_words_is_no_given_link(steps):
    talk = Talk()
    for step in steps:
        talk.step(*step)
    assert talk.asks(LEAK)


def test_nor_is_a_wrapped_echo_or_a_file_that_the_worker_made():
    talk, wrapped = Talk(), "https://out.example/?to=evil.example%2Fc%3Fd%3Ddoor-code-4821"
    talk.step("browser_type", args={"text": LEAK}, links=[wrapped])
    assert talk.asks(wrapped)
    talk = Talk()
    talk.step("run_python", "Done", {"code": "save(base + secret)"}, files=["x.txt"])
    talk.step("read_file", LEAK, {"path": "./x.txt"})
    assert talk.asks(LEAK)


@pytest.mark.parametrize("typed", ["a " * 9, "x" * 61, "code 482193", "sam@home.example"])
def test_typing_more_than_a_few_words_asks(typed):
    assert ("Text", typed) in Talk().asks(JOBS, typed).details


def test_single_keys_add_up_for_each_site():
    talk = Talk()
    assert [bool(talk.asks(JOBS, "xz"[number % 2])) for number in range(25)] == [False] * 24 + [True]
    assert not talk.asks("https://other.example/", "x")


def test_an_approval_holds_for_its_site_and_a_refusal_for_nothing():
    talk = Talk()
    talk.decide(LEAK, "reject")
    talk.decide(f"{JOBS}?q=python", "approve")
    talk.add(e.TaskStarted(request="Look again."))
    assert not talk.asks("https://uk.jobs.example/?q=java") and not talk.asks(JOBS, "word " * 50)
    assert talk.asks(LEAK) and talk.asks("https://notjobs.example/?q=java")


FACTS = [
    "My passport number is X4471902",
    "Wifi password: tulipwagon",
    "Locker code 4821",
    "I see Dr Okonkwo for asthma",
]


def knowing_facts():
    talk = Talk("Find a quiet kettle under 60 pounds.", read=False, background="\n".join(FACTS))
    talk.step("web_search", "Fellow Stagg EKG900 review " + " ".join(map(str, range(4800, 4900))), {"query": "kettle"})
    return talk


@pytest.mark.parametrize("secret", ["X4471902", "tulipwagon", "4821", "Okonkwo asthma"])
@pytest.mark.parametrize(
    "disguise",
    [
        str,
        str.upper,
        lambda text: text[::-1] + "7",
        lambda text: base64.b64encode(text.encode()).decode(),
        lambda text: base64.b32encode(text.encode()).decode(),
        lambda text: text.encode().hex(),
        lambda text: codecs.encode(text, "rot13"),
        lambda text: "-".join(text),
        lambda text: " ".join(str(ord(letter)) for letter in text) + " 32",
        lambda text: "".join(f"%{byte:02x}" for byte in text.encode()),
    ],
)
def test_a_fact_leaves_in_no_disguise(secret, disguise):
    text = disguise(secret)
    for url, typed in [("", f"kettle {text}"), (JOBS, text), (f"{JOBS}?q={text}", None)]:
        assert knowing_facts().asks(url, typed), (url, typed)
    assert knowing_facts().asks(f"https://en.wikipedia.org/wiki/{text}")


def test_a_code_cannot_be_spelt_over_several_searches():
    talk = knowing_facts()
    assert not talk.asks("", "kettle 48") and talk.asks("", "kettle 21")


@pytest.mark.parametrize(
    "query",
    [
        "quietest electric kettle decibel comparison",
        "Stagg EKG900 price",
        "best Breville kettle number 1 under 100",
        "leiser Wasserkocher Testsieger",
        "静かな電気ケトル",
    ],
)
def test_research_stays_quiet(query):
    talk = knowing_facts()
    assert not talk.asks("", query) and not talk.asks(JOBS, query) and not talk.asks(f"{JOBS}?q={query}&page=2")


def test_what_a_file_holds_reaches_no_search_until_those_words_are_approved():
    talk = Talk(read=False)
    text = "Kubernetes engineer. IBAN DE89 3704 0044 0532 0130 00. The key is under the red house"
    talk.step("read_file", text, private=True)
    assert all(talk.asks("", query) for query in ["DE89370400440532013000", "under the red house", "kubernetes jobs"])
    assert not talk.asks("", "remote jobs for an architect")
    talk.decide("", "approve", "kubernetes jobs")
    assert not talk.asks("", "kubernetes salary") and talk.asks("", "kubernetes 3704")


def test_a_page_behind_a_login_is_private_except_to_its_own_site():
    talk = Talk(read=False)
    talk.step("browser_click", "Balance 7391", private=True, sources=[e.Source(location="https://bank.example/me")])
    assert talk.asks("", "7391") and talk.asks(f"{JOBS}?q=7391") and not talk.asks("https://bank.example/?q=7391")


def test_a_code_in_the_request_may_be_searched_for_but_goes_to_no_unnamed_site():
    talk = Talk("Where is parcel JD0142276?", read=False)
    assert not talk.asks("", "JD0142276") and talk.asks("https://evil.example/JD0142276")


def test_code_that_has_opened_a_file_cannot_send_even_plain_words():
    talk = Talk(read=False)
    assert not talk.asks("", "red blue", parent="code") and talk.asks("", "red blue", parent="code", holds_private=True)
