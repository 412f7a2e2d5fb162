import socket
import sys
import threading

import pytest
import requests
import trustme

from sidekick_core.net.http import request
from tests.support.http import Server


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\n\r\n"], ids=["head", "body"])
def test_a_reply_that_trickles_is_cut_off(start):
    hung_up = threading.Event()

    def trickle():
        with listener.accept()[0] as client:
            try:
                client.sendall(start)
                while not hung_up.wait(0.01):
                    client.sendall(b"x")
            except OSError:
                hung_up.set()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, daemon=True).start()
        with pytest.raises(requests.Timeout):
            request("GET", f"http://127.0.0.1:{listener.getsockname()[1]}", seconds=0.3)
        assert hung_up.wait(30)


def test_nothing_is_sent_after_a_look_up_that_outlasts_the_deadline(monkeypatch):
    answer, look_up, threads = threading.Event(), socket.getaddrinfo, []

    def slowly(*args, **kwargs):
        threads.append(threading.current_thread())
        answer.wait(30)
        return look_up(*args, **kwargs)

    with Server({"/": "ok"}) as server:
        monkeypatch.setattr(socket, "getaddrinfo", slowly)
        with pytest.raises(requests.ConnectTimeout):
            request("POST", server.url.replace("127.0.0.1", "localhost"), seconds=0.2)
        answer.set()
        for thread in threads:
            thread.join()
        assert server.received == []


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere the store is not a file.")
def test_the_systems_certificates_are_trusted(tmp_path, monkeypatch):
    authority = trustme.CA()
    with Server({"/": "ok"}, certificate=authority.issue_cert("127.0.0.1")) as server:
        with pytest.raises(requests.exceptions.SSLError):
            request("GET", server.url, seconds=30)
        authority.cert_pem.write_to_path(tmp_path / "store.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "store.pem"))  # OpenSSL's store, which requests ignores
        assert request("GET", server.url, seconds=30).text == "ok"
