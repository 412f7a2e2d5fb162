"""A hosted MCP server behind OAuth, with its issuer on another origin, strict about PKCE and spent refresh tokens."""

import base64
import hashlib
import threading
from urllib.parse import urlencode
from uuid import uuid4

from tests.support.http import Response, Server


def tool(name, **properties):
    return {"name": name, "inputSchema": {"type": "object", "properties": properties}}


class Issuer(Server):
    def __init__(self):
        super().__init__({"/.well-known/oauth-authorization-server": self._metadata, "/oauth/register": self._register})
        self.routes |= {"/oauth/authorize": self._authorise, "/oauth/token": self._token}
        self.access, self.refresh, self._codes, self._redirects = set(), set(), {}, []
        self.lifetime, self.refreshes, self.rotates, self.agrees = 3600, 0, True, True

    def _metadata(self, _):
        ends = {"authorization": "authorize", "token": "token", "registration": "register"}
        return {"issuer": self.url} | {f"{name}_endpoint": f"{self.url}/oauth/{path}" for name, path in ends.items()}

    def _register(self, request):
        self._redirects += request.json["redirect_uris"]
        return Response(request.json | {"client_id": "sidekick", "token_endpoint_auth_method": "none"}, 201)

    def _authorise(self, request):
        asked, code = request.query, uuid4().hex
        if asked["redirect_uri"] not in self._redirects:
            return Response("Unknown redirect", 400)
        self._codes[code] = asked["code_challenge"]
        answer = {"state": asked["state"]} | ({"code": code} if self.agrees else {"error": "access_denied"})
        return Response("", 302, {"Location": f"{asked['redirect_uri']}?{urlencode(answer)}"})

    def _token(self, request):
        form, access, refresh = request.form, uuid4().hex, uuid4().hex
        proof = base64.urlsafe_b64encode(hashlib.sha256(form.get("code_verifier", "").encode()).digest())
        is_refresh = form.get("refresh_token") in self.refresh
        if not (is_refresh or self._codes.pop(form.get("code"), None) == proof.decode().rstrip("=")):
            return Response({"error": "invalid_grant"}, 400)
        self.access, self.refreshes = {access}, self.refreshes + is_refresh
        answer = {"access_token": access, "token_type": "bearer", "expires_in": self.lifetime}
        if is_refresh and not self.rotates:
            return answer
        self.refresh = {refresh}
        return answer | {"refresh_token": refresh}


class Hosted(Server):
    """Open to all without an `issuer`. It answers nothing until `awake` is set."""

    def __init__(self, issuer=None):
        super().__init__({"/mcp": self._mcp, "/about": self._about})
        self.issuer, self.tools, self.calls = issuer, [tool("greet")], []
        self.entry, self.awake = {"url": f"{self.url}/mcp"}, threading.Event()
        self.awake.set()

    def _about(self, _):
        return {"resource": self.entry["url"], "authorization_servers": [self.issuer.url]}

    def _mcp(self, request):
        self.awake.wait(120)
        if self.issuer and request.headers.get("Authorization", "").removeprefix("Bearer ") not in self.issuer.access:
            return Response("", 401, {"WWW-Authenticate": f'Bearer resource_metadata="{self.url}/about"'})
        if request.method != "POST" or "id" not in request.json:
            return Response("", 202 if request.method == "POST" else 405)
        asked, answer = request.json, {}
        if asked["method"] == "initialize":
            answer = asked["params"] | {"capabilities": {"tools": {}}, "serverInfo": {"name": "h", "version": "1"}}
        elif asked["method"] == "tools/list":
            answer = {"tools": self.tools}
        elif asked["method"] == "tools/call":
            self.calls.append(asked["params"]["name"])
            answer = {"content": [{"type": "text", "text": "Hello."}]}
        return {"jsonrpc": "2.0", "id": asked["id"], "result": answer}
