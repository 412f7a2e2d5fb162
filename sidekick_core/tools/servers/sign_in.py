"""Signing in to a server with OAuth, in the user's own browser. Only the user starts it, from Settings."""

import asyncio
import re
from contextlib import closing, suppress
from urllib.parse import parse_qsl, urlsplit

from mcp.client.auth import OAuthClientProvider, OAuthFlowError, OAuthRegistrationError, OAuthTokenError
from mcp.shared.auth import OAuthClientMetadata
from pydantic import AnyUrl

from sidekick_core.errors import SidekickError
from sidekick_core.foreign_text import visible_line
from sidekick_core.tools.servers.config import Report, ServerEntry, reports, sign_in_links
from sidekick_core.tools.servers.link import ServerLink, http_session
from sidekick_core.tools.servers.tokens import Tokens

SIGN_IN_SECONDS = 600
_PREPARING_SECONDS = 30
_PAGE = (
    "<!doctype html><meta name=color-scheme content='light dark'><title>Sidekick</title>"
    "<p style='font: 17px system-ui; margin: 30vh 24px; text-align: center'>"
    "You can close this tab and go back to Sidekick."
)
_under_way: dict[str, asyncio.Task[None]] = {}


async def begin(name: str, entry: ServerEntry) -> None:
    """Returns once `sign_in_links` has the address to visit, or `reports` says why there is none."""
    if earlier := _under_way.get(name):
        earlier.cancel()
        await asyncio.wait([earlier])
    attempt = _Attempt(name, entry)
    _under_way[name] = running = asyncio.create_task(attempt.run())
    await asyncio.wait([attempt.has_link, running], return_when=asyncio.FIRST_COMPLETED)


class _Attempt:
    def __init__(self, name: str, entry: ServerEntry) -> None:
        self._name, self._entry, self._state = name, entry, ""
        self._deadline = asyncio.timeout(_PREPARING_SECONDS)
        self._answer: asyncio.Future[dict[str, str]] = asyncio.get_running_loop().create_future()
        self.has_link: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def run(self) -> None:
        listener = await asyncio.start_server(self._receive, "127.0.0.1", 0)
        try:
            async with self._deadline:
                await self._authorise(listener.sockets[0].getsockname()[1])
            server = ServerLink(self._name, self._entry)
            await server.start()
            await server.close()
        except Exception as error:
            problem = f"Signing in to {self._name} failed: {_cause(error)}."
            reports[self._name] = Report(self._entry, {}, problem, needs_sign_in=True)
        finally:
            listener.close()
            sign_in_links.pop(self._name, None)
            _under_way.pop(self._name, None)

    async def _authorise(self, port: int) -> None:
        """As a new client each time, since a registration names the port. Earlier tokens stay until this succeeds."""
        saved = Tokens(url=self._entry.url)
        client = OAuthClientMetadata(
            client_name="Sidekick", redirect_uris=[AnyUrl(f"http://127.0.0.1:{port}/callback")]
        )
        provider = OAuthClientProvider(self._entry.url, client, saved, self._show, self._code)
        async with http_session(self._entry, provider) as session:
            await session.list_tools()
        if saved.tokens:
            saved.issuer, saved.resource = provider.context.oauth_metadata, provider.context.protected_resource_metadata
            saved.save()

    async def _show(self, link: str) -> None:
        if self.has_link.done() or not re.match(r"https?://", link):
            raise SidekickError("the server did not accept it")
        self._state = dict(parse_qsl(urlsplit(link).query))["state"]
        self._deadline.reschedule(asyncio.get_running_loop().time() + SIGN_IN_SECONDS)
        sign_in_links[self._name] = link
        self.has_link.set_result(None)

    async def _code(self) -> tuple[str, str]:
        answer = await self._answer
        if "code" not in answer:
            raise SidekickError(f"it was refused (“{visible_line(answer.get('error', ''))[:100]}”)")
        return answer["code"], answer["state"]

    async def _receive(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Browsers also ask for an icon, and open connections that they never use."""
        with closing(writer), suppress(OSError, EOFError, ValueError, asyncio.LimitOverrunError):
            async with asyncio.timeout(_PREPARING_SECONDS):
                head = await reader.readuntil(b"\r\n\r\n")
            answer = dict(parse_qsl(urlsplit(head.decode("latin-1").partition(" ")[2].partition(" ")[0]).query))
            is_ours = answer.get("state") == self._state
            if is_ours and not self._answer.done():
                self._answer.set_result(answer)
            status, page = ("200 OK", _PAGE) if is_ours else ("404 Not Found", "")
            writer.write(f"HTTP/1.0 {status}\r\nContent-Type: text/html\r\n\r\n{page}".encode())
            await writer.drain()


def _cause(error: Exception) -> str:
    """Never the SDK's words, which quote whole answers of the server."""
    match error:
        case TimeoutError():
            return "it was not finished in time. Try again"
        case OAuthRegistrationError():
            return "it does not let new programs register. If it gives out tokens, put one in “headers”"
        case OAuthTokenError() | OAuthFlowError():
            return "the server did not complete it. Try again"
    return str(error) if isinstance(error, SidekickError) else f"its answer made no sense ({type(error).__name__})"
