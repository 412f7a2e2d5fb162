"""Where each word and link of a conversation came from: the user, the public web, somewhere private, or the worker."""

import re
import threading
from collections import defaultdict
from collections.abc import Iterator
from urllib.parse import unquote_plus

from sidekick_core.conversation import events as e
from sidekick_core.conversation.journal import Journal
from sidekick_core.conversation.view import Step, View
from sidekick_core.net.addresses import allowed_hosts
from sidekick_core.net.links import Link
from sidekick_core.net.links_in_text import links_in, named_sites
from sidekick_core.privacy.vault import PLACEHOLDER
from sidekick_core.privacy.words import words_in
from sidekick_core.settings import Settings

NO_SITE = ""  # the origin of facts, files, mail and the results of tools
_CODE_LENGTH = 6
_RETELLERS = ("run_python", "extract", "read_result")


class Origin:
    """The private text that came from one place."""

    def __init__(self) -> None:
        self.words: set[str] = set()
        self.codes: set[str] = set()  # the words that have digits
        self.passages: list[str] = []  # words with a space between and around them
        # A step read it. Planted text and private text then meet by the worker's own doing, so less passes unasked.
        self.was_read = False
        self.has_pictures = False  # whose words code cannot know

    def add(self, text: str) -> None:
        words = words_in(PLACEHOLDER.sub(" ", text))
        self.codes |= {word for word in set(words) - self.words if not word.isalpha()}
        self.words.update(words)
        self.passages.append(f" {' '.join(words)} ")


class Exposure:
    """Follows the journal, reading each event once. Use it inside `lock`, after `catch_up`."""

    def __init__(self, journal: Journal) -> None:
        self._journal, self.lock = journal, threading.Lock()
        self._start_afresh(None)

    def _start_afresh(self, view: View | None) -> None:
        self._view, self._cursor = view, 0
        self.private: defaultdict[str, Origin] = defaultdict(Origin)  # by site
        self.named: set[str] = set()  # sites that the user gave or approved
        self.user_words: set[str] = set()
        self.user_codes: set[str] = set()  # such as a passport number in the request
        self.released: set[str] = set()  # words that the user approved for a search
        self.sent: defaultdict[str, list[str]] = defaultdict(list)  # by site, what the worker made up and sent there
        self._public_words: set[str] = set()
        self._written_words: set[str] = set()
        self._given: dict[Link, int] = {}  # each link that was read, with the place of the first step that showed it
        self._written_links: list[tuple[int, Link]] = []
        self._made_files: set[str] = set()
        self._found_by_search: set[str] = set()
        self._unread: list[Step] = []

    def catch_up(self) -> None:
        view = self._journal.view
        if view is not self._view:
            self._start_afresh(view)
        events = view.events[self._cursor :]
        self._cursor += len(events)
        for event in events:
            match event:
                case e.TaskStarted():
                    self._hear(f"{event.request}\n{event.criteria}")
                    self._note_background(event)
                    # The user chose this code. Only whole addresses count, since `row.id` looks like a site.
                    self.named |= named_sites(" ".join(re.findall(r"https?://[\w.:-]+", event.code)))
                case e.Answered() | e.Steered():
                    self._hear(f"{event.text}\n{event.criteria}")
                case e.Decided(decision="approve", rule=""):
                    self._note_approval(view.by_action[event.action].card)
                case e.StepFinished():
                    self._note_origin(view.steps[event.step])

    def is_public(self, word: str) -> bool:
        """A public page or search showed it before the worker wrote it, since a later showing may be an echo."""
        self._read_results()
        return word in self._public_words

    def was_given(self, link: Link) -> bool:
        """The same for a link, which anything that was read may have given."""
        self._read_results()
        if (place := self._given.get(link)) is None:
            return False
        return not any(at <= place and link.could_echo(written) for at, written in self._written_links)

    def _hear(self, text: str) -> None:
        words = words_in(PLACEHOLDER.sub(" ", text))
        self.named |= named_sites(text)
        self.user_words.update(words)
        in_links = {word for link in links_in(text) for word in words_in(f"{link.host}{link.port} {link.after_host}")}
        codes = (word for word in words if len(word.rstrip("0")) >= _CODE_LENGTH and not word.isalpha())
        self.user_codes |= set(codes) - in_links

    def _note_background(self, task: e.TaskStarted) -> None:
        if private := "\n".join(task.facts) if task.background_is_public else task.background:
            self.private[NO_SITE].add(private)
        for link in links_in(task.background):
            self._give(link, 0)

    def _note_approval(self, card: e.Approval | None) -> None:
        if card and card.kind == "search":
            self.released.update(card.leaks)
        elif card and (card.kind == "visit" or card.leaks):
            self.named.add(Link.parse(card.site).site)

    def _note_origin(self, step: Step) -> None:
        self._unread.append(step)
        link = Link.parse(step.facts.sources[0].location) if step.facts.sources else Link("")
        if step.tool == "read_result":
            return
        is_page = bool(step.facts.sources) and step.facts.sources[0].location.startswith(("http://", "https://"))
        if step.tool == "web_search" and not step.facts.private:
            self._found_by_search |= {found.site for found in links_in(step.result)}
        if step.facts.private or (is_page and self._is_on_own_network(link)):
            origin = self.private[link.site if is_page else NO_SITE]
            origin.add(self._journal.whole_result(step))
            origin.was_read |= bool(step.facts.private) and step.outcome == "done"
            origin.has_pictures |= step.facts.saw_image

    def _is_on_own_network(self, link: Link) -> bool:
        allowed = allowed_hosts(Settings.current().get("SIDEKICK_ALLOW_HOSTS"))
        return any(host == link.host for host, _ in allowed) and link.site not in self._found_by_search

    def _read_results(self) -> None:
        """Put off until it is needed, which in most conversations is never."""
        for step in self._unread:
            self._note_writing(step)
            if step.reads and step.outcome == "done" and not self._shows_own_work(step):
                self._note_reading(step)
            if not step.reads or step.tool == "run_python":
                self._made_files.update(step.facts.files)
        self._unread = []

    def _note_writing(self, step: Step) -> None:
        for name, text in _strings(step.args):
            self._written_words |= set(words_in(unquote_plus(text))) - self._public_words
            if name == "url" and step.outcome == "done":
                self._give(Link.parse(text), 0)
            # An address that was opened went through this rule itself, but another may be tucked inside it.
            inner = Link.parse(text).after_host if name == "url" else text
            written = (link for link in links_in(unquote_plus(inner)) if not link.is_home_page)
            self._written_links += [(step.place, link) for link in written if link not in self._given]

    def _note_reading(self, step: Step) -> None:
        text, sources = self._journal.whole_result(step), [source.location for source in step.facts.sources]
        for link in links_in("\n".join([text, *step.facts.links, *sources])):
            self._give(link, step.place)
        if not step.facts.private and not any(self._is_on_own_network(Link.parse(each)) for each in sources[:1]):
            self._public_words |= set(words_in(text)) - self._written_words

    def _give(self, link: Link, place: int) -> None:
        for each in link.shortenings():
            self._given.setdefault(each, place)

    def _shows_own_work(self, step: Step) -> bool:
        """Code can print anything, and so can a file that the worker made."""
        places = [*(text for _, text in _strings(step.args)), step.result, *(s.location for s in step.facts.sources)]
        return step.tool in _RETELLERS or any(path in text for path in self._made_files for text in places)


def _strings(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    """Each string in a call's arguments, with the name that it stands under."""
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _strings(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item, name)
