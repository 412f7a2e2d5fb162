"""Serves the `miniwob` package's pages, each with one seeded episode and no clock."""

import mimetypes
import random
from importlib.util import find_spec
from pathlib import Path

from tests.support.http import Response, Server

# The episode starts by itself. Its score goes to the server, and the page's own scoreboard is not shown.
_EPISODE = """<style>#reward-display, #click-canvas, #sync-task-cover { display: none !important }</style><script>
addEventListener("load", () => {
  const end = core.endEpisode;
  core.endEpisode = (reward, ...rest) => {
    fetch(`/reward?task=%(task)s&reward=${reward}`);
    end(reward, ...rest);
  };
  core.EPISODE_MAX_TIME = 2 ** 31 - 1;
  Math.seedrandom("%(seed)s %(task)s");
  core.startEpisodeReal();
});
</script>"""


def installed_pages():
    spec = find_spec("miniwob")
    return Path(spec.origin).parent / "html" if spec else None


def names_in(folder):
    return sorted(page.stem for page in (folder / "miniwob").glob("*.html"))


def draw(folder, count, seed):
    return random.Random(seed).sample(names_in(folder), count)


class Pages(Server):
    def __init__(self, folder, seed):
        super().__init__()
        self._files = {f"/{path.relative_to(folder).as_posix()}": path for path in folder.rglob("*") if path.is_file()}
        self._seed = seed
        self.rewards = {}

    def address(self, task):
        return f"{self.url}/miniwob/{task}.html"

    def handle(self, request):
        if request.path == "/reward":  # only the first attempt counts
            self.rewards.setdefault(request.query["task"], float(request.query["reward"]))
            return ""
        if not (path := self._files.get(request.path)):
            return Response("Not found", 404)
        if path.suffix == ".html":
            return path.read_text(encoding="utf-8") + _EPISODE % {"task": path.stem, "seed": self._seed}
        return Response(path.read_bytes(), headers={"Content-Type": mimetypes.guess_type(path)[0] or "text/plain"})
