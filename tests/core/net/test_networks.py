import pytest

from sidekick_core.errors import SidekickError
from sidekick_core.net.download import download
from sidekick_core.net.politeness import connection_pools
from tests.support.http import Response
from tests.support.network import LOGIN
from tests.support.network import network as network


@pytest.mark.parametrize("proxy", [f"http://{LOGIN}@", f"{LOGIN}@", "socks5://"])
def test_the_systems_proxy_carries_public_sites_even_those_that_only_it_can_find(network, monkeypatch, proxy):
    monkeypatch.setenv("all_proxy", proxy + network.proxy)
    network.names = {"news.example": ["93.184.216.34"]}
    network.site.routes["/on"] = Response("", 302, {"Location": "https://shop.example/"})
    assert b"Open securely" in download("http://news.example/on").data
    assert (network.proxied, network.dialled) == (["news.example", "shop.example"], [])


def test_the_proxy_is_no_way_to_private_hosts_and_is_left_out_where_it_should_be(network, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://{LOGIN}@{network.proxy}")
    monkeypatch.setenv("no_proxy", "near.example")
    network.names = {"wiki.example": ["10.0.0.5"], "near.example": ["93.184.216.34"]}
    for host, cause in (("wiki.example", "private"), ("10.0.0.5", "private"), ("printer", "found"), ("a.lan", "found")):
        with pytest.raises(SidekickError, match=cause):
            download(f"http://{host}/")
    monkeypatch.setenv("SIDEKICK_ALLOW_HOSTS", "wiki.example")
    assert download("http://wiki.example/").data == download("http://near.example/").data
    assert (network.proxied, network.dialled) == ([], ["10.0.0.5", "93.184.216.34"])


@pytest.mark.parametrize("url", ["http://shop.example/", "https://shop.example/"])
def test_a_proxy_that_refuses_is_named_without_its_password(network, monkeypatch, url):
    monkeypatch.setenv("all_proxy", f"http://ann:wrong@{network.proxy}")
    with pytest.raises(SidekickError, match=r"proxy at 127\.0\.0\.1 gave no connection to shop\.example") as raised:
        download(url)
    assert "wrong" not in str(raised.value)


def test_a_vpns_stand_in_address_counts_for_a_public_name_only(network):
    inside = ("router", "nas.local", "db.internal", "box.home.arpa", "app.localhost")
    network.names = {name: ["198.18.0.9"] for name in inside}
    network.names |= {"shop.example": ["fc00::7", "198.19.0.7"], "mixed.example": ["198.18.0.8", "10.0.0.5"]}
    assert b"Open securely" in download("https://shop.example/").data
    for host in (*inside, "mixed.example", "198.19.0.7"):
        with pytest.raises(SidekickError, match="local or private"):
            download(f"http://{host}/")
    assert network.dialled == ["198.19.0.7"]


def test_a_certificate_must_be_for_the_name_although_the_address_is_what_is_dialled(network):
    network.names, pools = {name: ["93.184.216.34"] for name in ("shop.example", "bank.example")}, connection_pools()
    assert b"Open securely" in download("https://shop.example/", pools).data
    with pytest.raises(SidekickError, match="no valid security certificate"):
        download("https://bank.example/", pools)
