import socket
from contextlib import suppress

import pytest
from langchain_core.tools import ToolException

from sidekick_core.errors import SidekickError
from sidekick_core.net import addresses
from sidekick_core.net.addresses import allowed_hosts, check_url, may_reach
from sidekick_core.net.download import download
from tests.support.http import Response, Server
from tests.support.network import LOGIN
from tests.support.network import network as network

PRIVATE = """127.0.0.1 127.8.9.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1
255.255.255.255 :: ::1 fe80::1%en0 fc00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1::"""


@pytest.mark.parametrize("address", PRIVATE.split())
def test_the_rule_refuses_a_private_address_even_among_public_ones(address):
    assert not may_reach("site.example", 80, ["93.184.216.34", address], set())


@pytest.mark.parametrize("address", ["93.184.216.34", "172.32.0.1", "2606:2800:220:1::1", "64:ff9b::5db8:d822"])
def test_the_rule_passes_a_public_address(address):
    assert may_reach("site.example", 443, [address], set())


def test_allowed_hosts_are_read_as_people_type_them():
    allowed = allowed_hosts("NAS.local, 10.0.0.5:8080;http://wiki.lan:81/start [::1]:3000, fc00::2,")
    assert may_reach("nas.local.", 5000, ["10.0.0.9"], allowed)
    assert may_reach("wiki.lan", 81, ["10.0.0.9"], allowed)
    assert may_reach("::1", 3000, ["::1"], allowed)
    assert may_reach("fc00::2", 1, ["fc00::2"], allowed)
    assert may_reach("printer", 8080, ["10.0.0.5"], allowed)
    assert not may_reach("10.0.0.5", 8081, ["10.0.0.5"], allowed)
    with pytest.raises(SidekickError, match="nas:web"):
        allowed_hosts("nas:web")


@pytest.mark.parametrize("url", ["file:///notes.txt", "javascript:1", "chrome://version", "http://", "http://a:b"])
def test_only_web_addresses_pass(url):
    with pytest.raises(SidekickError, match="web address"):
        check_url(url)


def test_a_connection_goes_to_the_address_that_was_checked(site, monkeypatch):
    server, asked = site(), []
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *a, **k: asked.append(host) or resolve(host, *a, **k))
    with suppress(SidekickError):  # whatever the site answers
        download(server.url.replace("127.0.0.1", "shop.test"))
    assert server.received
    assert asked.count("shop.test") == 1


def test_a_share_link_is_sidekicks_own_page(monkeypatch):
    monkeypatch.setattr(addresses, "_own_hosts", set())
    addresses.forbid_own_host("Shared.test")
    with pytest.raises(SidekickError, match="own page"):
        check_url("https://shared.test./")


async def test_the_browser_reaches_no_private_server_by_any_route(worker):
    with Server({"/": "Private"}) as private:
        by_name = private.url.replace("127.0.0.1", "inside.test")
        await worker.open(
            f"""<img src={private.url}/image><iframe src={by_name}></iframe><a href=/away>Away</a><script>
            fetch("{private.url}/fetch").catch(() => 0); new WebSocket("ws://{private.host}/socket");
            new Worker(URL.createObjectURL(new Blob(['fetch("{private.url}/worker")'])))</script>""",
            away=Response(status=302, headers={"Location": private.url}),
        )
        assert "local or private" in await worker.click("Away")
        for url in (private.url, by_name, worker.server.url + "/away"):
            with pytest.raises((SidekickError, ToolException), match="local or private"):
                await worker.do("navigate", url=url)
        assert private.received == []


async def test_a_page_that_did_not_load_gets_its_own_reason_not_that_of_another_request(own_worker):
    worker = own_worker()
    with Server({"/": "Private"}) as private:
        for target in ("_self", "_blank"):
            await worker.open(
                f"""<a href=/away target={target}>Away</a>
                <script>setInterval(() => new Image().src = "http://advert.example/" + Math.random(), 50)</script>""",
                away=Response(status=302, headers={"Location": private.url}),
            )
            assert "The page did not load. 127.0.0.1 is a local or private" in await worker.click("Away")


async def test_sidekicks_own_page_is_refused_even_when_allowed(worker, site):
    own = site({"/": "Approve"})
    await worker.open("", away=Response(status=302, headers={"Location": own.url}))
    addresses.forbid_own_port(int(own.host.split(":")[1]))
    for url in (own.url, worker.server.url + "/away"):
        with pytest.raises((SidekickError, ToolException), match="own page"):
            await worker.do("navigate", url=url)
    assert own.received == []


async def test_the_browser_works_behind_a_vpn(worker, network):
    network.names = {"vpn.example": ["198.18.0.7"], "nas.local": ["198.18.0.8"]}
    network.site.routes["/away"] = Response(status=302, headers={"Location": "http://nas.local/"})
    assert "Open today" in await worker.do("navigate", url="http://vpn.example/")
    with pytest.raises((SidekickError, ToolException), match="local or private"):
        await worker.do("navigate", url="http://vpn.example/away")
    assert set(network.dialled) == {"198.18.0.7"}


@pytest.mark.parametrize("proxy", [f"http://{LOGIN}@", "socks5://"])
async def test_the_browser_uses_the_systems_proxy(worker, network, monkeypatch, proxy):
    monkeypatch.setenv("all_proxy", proxy + network.proxy)
    network.names = {"wiki.example": ["10.0.0.5"]}
    network.site.routes["/away"] = Response(status=302, headers={"Location": "http://wiki.example/"})
    assert "Open today" in await worker.do("navigate", url="http://news.example/")
    with pytest.raises((SidekickError, ToolException), match="local or private"):
        await worker.do("navigate", url="http://news.example/away")
    with pytest.raises((SidekickError, ToolException), match=r"(?i)cert"):  # the site answered, with an unknown one
        await worker.do("navigate", url="https://shop.example/")
    assert {"news.example", "shop.example"} <= set(network.proxied)
    assert "wiki.example" not in network.proxied
    assert network.dialled == []
