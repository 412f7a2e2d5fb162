"""A server's OAuth tokens: kept across restarts, and refreshed by the SDK's provider. Nothing here asks the user."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing

import httpx
from filelock import AsyncFileLock
from mcp.client.auth import OAuthClientProvider
from mcp.shared.auth import OAuthClientInformationFull, OAuthMetadata, OAuthToken, ProtectedResourceMetadata
from pydantic import BaseModel

from sidekick_core.atomic import write_private
from sidekick_core.tools.servers.config import tokens_path

_EARLY_SECONDS = 30  # so that a token does not run out on its way
_LOCK_SECONDS = 60


class Tokens(BaseModel):
    """The SDK's TokenStorage. It also keeps the expiry and the endpoints, which the SDK forgets at a restart."""

    url: str
    tokens: OAuthToken | None = None
    expires: float | None = None
    client: OAuthClientInformationFull | None = None
    issuer: OAuthMetadata | None = None
    resource: ProtectedResourceMetadata | None = None

    @classmethod
    def load(cls, url: str) -> "Tokens":
        try:
            return cls.model_validate_json(tokens_path(url).read_bytes())
        except (FileNotFoundError, ValueError):  # a damaged file is mended by signing in again
            return cls(url=url)

    def save(self) -> None:
        write_private(tokens_path(self.url), self.model_dump_json(exclude_none=True))

    def needs_refresh(self, refused: str) -> bool:
        if not (self.tokens and self.tokens.refresh_token and self.client):
            return False
        return self.tokens.access_token == refused or (self.expires is not None and self.expires < time.time())

    async def get_tokens(self) -> OAuthToken | None:
        return self.tokens

    async def set_tokens(self, tokens: OAuthToken) -> None:
        """A server that does not rotate its refresh token leaves it out of the answer."""
        tokens.refresh_token = tokens.refresh_token or (self.tokens.refresh_token if self.tokens else None)
        lasts = tokens.expires_in
        self.tokens, self.expires = (
            tokens,
            None if lasts is None else time.time() + max(lasts - _EARLY_SECONDS, lasts / 2),
        )

    async def get_client_info(self) -> OAuthClientInformationFull | None:
        return self.client

    async def set_client_info(self, client_info: OAuthClientInformationFull) -> None:
        self.client = client_info


class SignedIn(httpx.Auth):
    """Sends the saved token. Where that and a refresh fail, the refusal stands, so no run ever waits for a sign-in."""

    def __init__(self, url: str) -> None:
        self._url = url

    async def async_auth_flow(self, request: httpx.Request) -> AsyncGenerator[httpx.Request, httpx.Response]:
        refused = ""
        for _ in range(2):
            if (saved := Tokens.load(self._url)).needs_refresh(refused):
                # Conversations and processes share one refresh token, which may be good for one use.
                async with AsyncFileLock(tokens_path(self._url).with_suffix(".lock"), timeout=_LOCK_SECONDS):
                    if (saved := Tokens.load(self._url)).needs_refresh(refused):
                        async with aclosing(_refreshing(saved).async_auth_flow(request)) as flow:
                            asked = await anext(flow)
                            while asked is not request:
                                answer = yield asked
                                if answer.is_server_error:
                                    answer.raise_for_status()
                                asked = await flow.asend(answer)
                        saved.save()
            if saved.tokens:
                request.headers["Authorization"] = f"Bearer {saved.tokens.access_token}"
            if (yield request).status_code != 401 or not saved.tokens:
                return
            refused = saved.tokens.access_token


def _refreshing(saved: Tokens) -> OAuthClientProvider:
    """A provider whose first request is the refresh."""
    assert saved.client
    provider = OAuthClientProvider(saved.url, saved.client, saved)
    provider.context.oauth_metadata, provider.context.protected_resource_metadata = saved.issuer, saved.resource
    provider.context.token_expiry_time = 1
    return provider
