"""Each vendor's prompt cache, by its published rules for the model that Sidekick suggests. A token is 4 characters."""

import json
import re
from os.path import commonprefix


def prompt_of(request):
    """What a cache compares, in its order: the tools, a reply's schema, then the messages. Pictures are left out."""
    parts = [request.body.get("tools"), request.schema, *request.items]
    return re.sub(r"data:image/[^\"]*", "", "".join(json.dumps(part, ensure_ascii=False) for part in parts))


class OpenAICache:
    """Any beginning seen before, from 1,024 tokens on, in steps of 128."""

    least, step, write_price = 1024, 128, 1.0

    def __init__(self):
        self._latest = {}  # by how it begins, which is also how a service routes it
        self.billed = 0  # input tokens, each weighed by its price: a cached one is a tenth

    def use(self, prompt, marked):
        """The prompt's tokens: all of them, those read from the cache, and those written to it at a higher price."""
        whole, earlier = len(prompt) // 4, self._latest.get(prompt[:1000], "")
        self._latest[prompt[:1000]] = prompt
        read, written = self._split(prompt, earlier, marked)
        self.billed += whole - 0.9 * read + (self.write_price - 1) * written
        return whole, read, written

    def _split(self, prompt, earlier, marked):
        shared = len(earlier if prompt.startswith(earlier) else commonprefix([prompt, earlier])) // 4  # noqa: RUF071
        return shared // self.step * self.step if shared >= self.least else 0, 0


class GeminiCache(OpenAICache):
    """The same from 4,096 tokens on. Google promises no hit, so this is the best case."""

    least, step = 4096, 1


class AnthropicCache(OpenAICache):
    """Only a whole earlier prompt of 4,096 tokens or more that was `marked` for it, which cost a quarter more."""

    least, write_price = 4096, 1.25

    def _split(self, prompt, earlier, marked):
        if not marked or len(prompt) // 4 < self.least:
            return 0, 0
        read = len(earlier) // 4 if prompt.startswith(earlier) and len(earlier) // 4 >= self.least else 0
        return read, len(prompt) // 4 - read


CACHES = {"OpenAI": OpenAICache, "Anthropic": AnthropicCache, "Gemini": GeminiCache}
