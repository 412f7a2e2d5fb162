"""The check that every request to the page passes first, and the headers that every response gets."""

import re

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sidekick_app.server.gradio_internals import has_login, is_let_in, login_refusal
from sidekick_core.net.addresses import is_loopback

# The login form and what it is drawn with. Gradio itself calls startup-events, with no login, as it starts.
_STATIC = re.compile(r"/(theme\.css|favicon\.ico|manifest\.json|(assets|static|svelte)/.*)")
_BEFORE_LOGIN = re.compile(rf"{_STATIC.pattern}|/(login/?|gradio_api/startup-events)?")
_FILE = re.compile(r"/gradio_api/(?:file[=/]|proxy=)(.*)", re.DOTALL)
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host")

_POLICY = (
    "default-src 'self' data: blob:",
    "script-src 'self' 'unsafe-inline' 'unsafe-eval'",  # Gradio compiles the scripts of components in the browser
    "style-src 'self' 'unsafe-inline'",
    "object-src 'none'",
    "base-uri 'self'",
    "form-action 'self'",
    # Notebooks may frame the page. A web site may not, or it could lure a click onto Approve.
    "frame-ancestors 'self' localhost:* 127.0.0.1:* vscode-webview: vscode-file:",
)
_PAGE_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Referrer-Policy": "same-origin",
    "X-DNS-Prefetch-Control": "off",
}
_FILE_HEADERS = {"Content-Security-Policy": "sandbox; default-src 'none'", "X-Content-Type-Options": "nosniff"}


def _is_local(request: HTTPConnection) -> bool:
    host = re.sub(r":\d+$", "", request.headers.get("host", ""))
    is_relayed = any(name in request.headers for name in _PROXY_HEADERS)
    return bool(request.client and is_loopback(request.client.host) and is_loopback(host) and not is_relayed)


def _is_from_another_site(request: HTTPConnection) -> bool:
    """Following a link to the page does not count, since the other site cannot read what comes back."""
    follows_link = request.scope.get("method") == "GET" and request.headers.get("sec-fetch-mode") == "navigate"
    if follows_link:
        return False
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    # Browsers send that header only to HTTPS and to this machine. With no Origin either, it is not a page that asks.
    return "origin" in request.headers and not _is_own_origin(request.headers["origin"], request)


def _is_own_origin(origin: str, request: HTTPConnection) -> bool:
    """Behind a proxy, the address that the browser used is in headers that no other site's page can set."""

    def first(header: str) -> str:
        return request.headers.get(header, "").partition(",")[0].strip().lower()

    scheme, _, host = origin.lower().partition("://")
    if scheme == "http" and (first("x-forwarded-proto") or request.scope["scheme"]) in ("https", "wss"):
        return False
    usual_port = ":443" if scheme == "https" else ":80"
    return bool(host) and host in [first(header).removesuffix(usual_port) for header in ("host", "x-forwarded-host")]


def _route(scope: Scope) -> str:
    """ASGI's path includes the root path that the app is served under."""
    path, root = scope["path"], scope.get("root_path", "")
    return str(path.removeprefix(root) if f"{path}/".startswith(f"{root}/") else path)


async def _refusal(request: HTTPConnection, path: str) -> Response | None:
    if not has_login(request) and not _is_local(request):
        return PlainTextResponse("Sidekick answers only at localhost. To reach it from elsewhere, use --share.", 403)
    if _is_from_another_site(request):
        return PlainTextResponse("Sidekick does not answer requests made by other sites.", 403)
    if not _BEFORE_LOGIN.fullmatch(path) and not await is_let_in(request):
        return JSONResponse(login_refusal(request), 401)
    if (file := _FILE.match(path)) and file[1].lower().startswith(("http://", "https://")):
        # Gradio would fetch it, so an image at this address would get round the content policy.
        return PlainTextResponse("Sidekick does not fetch from other sites for the page.", 403)
    return None


class Gatekeeper:
    """Refuses by default, so it also covers routes that Gradio leaves open and those added through `app_kwargs`."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
            return
        path = _route(scope)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if _FILE.match(path):
                    disposition = headers.get("Content-Disposition", "inline")
                    headers.update(
                        {**_FILE_HEADERS, "Content-Disposition": re.sub("^inline", "attachment", disposition)}
                    )
                else:
                    headers.update(_PAGE_HEADERS)
                if not _STATIC.fullmatch(path):
                    headers["Cache-Control"] = "no-store"  # or Back would show it after Sign out
            await send(message)

        answer = await _refusal(HTTPConnection(scope), path) or self.app
        await answer(scope, receive, send_with_headers)
