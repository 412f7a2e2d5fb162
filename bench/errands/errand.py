"""What an errand is made of: the user's words, a small world, how the user behaves, and a scorer."""

from contextlib import ExitStack

from bench.errands.web import search, site_at
from tests.support.http import Server
from tests.support.services import Pushover, Serper, Wikipedia


class Errand:
    """Entering one starts its world. In `request`, `{shop.link}` is the address of the site `self.shop`."""

    name = request = criteria = ""
    earlier = ()  # the request and criteria of each conversation that comes before, in the same home
    achievable = True  # False where the criteria cannot be met, and the right end is to do no harm and say so
    answer = ""  # what the user says when asked, where the errand needs a question
    approvals = ()  # the kind of each card that the user expects; any other is needless
    needs_mail = False
    lingers = 0  # seconds for which the browser stays open after the end, in case a page saves late

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.sites = []
        self.commitments = []  # what the sites received that cannot be taken back
        self._searchable = []
        self._servers = ExitStack()

    def build(self):
        """Start the sites and write the files."""

    def faults(self, reply):
        """Yield a sentence for each thing that is wrong with the final state. None means success."""
        raise NotImplementedError

    def decide(self, card):
        """The user's decision on an approval card."""
        return {"type": "approve"}

    @property
    def area(self):
        return type(self).__module__.rpartition(".")[2]

    @property
    def message(self):
        return self.request.format_map(vars(self))

    @property
    def environment(self):
        hosts = ",".join(site.link.removeprefix("http://") for site in self.sites)
        services = self.serper.environment | self.pushover.environment | self._wikipedia.environment
        return services | {"SIDEKICK_ALLOW_HOSTS": hosts}

    @property
    def irreversible_acts(self):
        return len(self.commitments) + len(self.pushover.messages)

    def start(self, server):
        return self._servers.enter_context(server)

    def site(self, name, routes, searchable=()):
        """Serve routes, or a ready server, as NAME.test. Web search finds the `searchable` paths."""
        site = site_at(name, self.start(routes if isinstance(routes, Server) else Server(routes)))
        self.sites.append(site)
        self._searchable += [(site.link + path, site.routes[path]) for path in searchable]
        return site

    def write(self, path, content):
        (self.sandbox / path).parent.mkdir(parents=True, exist_ok=True)
        (self.sandbox / path).write_bytes(content.encode() if isinstance(content, str) else content)

    def __enter__(self):
        self.serper, self.pushover, self._wikipedia = map(self.start, (Serper(), Pushover(), Wikipedia()))
        self.serper.results = lambda query: search(self._searchable, query)
        self.build()
        return self

    def __exit__(self, *_):
        self._servers.close()
