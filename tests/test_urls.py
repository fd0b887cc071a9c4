"""Names are looked up in a table, and every connection, wherever it is aimed, goes to the test's own server."""

import contextlib
import logging
import shutil
import socket
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, quote, urlsplit

import pytest

from test_intake import loc, stored_bytes
from tvp_engine.intake import web

PUBLIC = "11.22.33.44"


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        url, photo = urlsplit(self.path), self.server.photo
        self.server.heard.append(self.headers)
        target = parse_qs(url.query).get("to", [self.path if url.path == "/loop" else None])[0]
        with contextlib.suppress(OSError):
            if url.path == "/drip":
                self.wfile.write(b"HTTP/1.1 200 OK\r\nX: ")
                while not self.server.over.wait(0.05):
                    self.wfile.write(b"x")
                return
            self.send_response(302 if target else 404 if url.path == "/gone" else 200)
            self.send_header(*{"/huge": ("Content-Length", 10**10)}.get(url.path, ("Location", target)))
            self.end_headers()
            self.wfile.write(b"<html>" if url.path == "/page" else photo)
            while url.path == "/endless":
                self.wfile.write(photo)

    def log_message(self, *_):
        pass


@pytest.fixture
def site(image, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Site)
    server.photo, server.heard, server.dialled, server.over = Path(image).read_bytes(), [], [], threading.Event()
    server.names = {"photos.test": [PUBLIC], "inside.test": ["10.0.0.5"]}

    def look_up(host, *_, **__):
        if host == "unknown.test":
            raise socket.gaierror
        addresses = server.names.get(host, [host])
        if host == "rebinding.test":
            server.names[host] = ["127.0.0.1"]
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (address, 0)) for address in addresses]

    def connect(address, *_, **__):
        server.dialled.append(address[0])
        connection = socket.socket()
        connection.connect(server.server_address)
        return connection

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setattr(socket, "create_connection", connect)
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
    yield server
    server.over.set()
    server.shutdown()
    server.server_close()


def test_a_url_is_fetched_and_its_secrets_are_kept_nowhere(engine, image, site, caplog):
    caplog.set_level(logging.INFO)
    results = [
        loc(engine, f"http://ann:SECRET@photos.test/SECRET?sig=SECRET&to={quote(to)}")
        for to in ("http://photos.test:81/a", "/gone", "/page", "http://unknown.test/SECRET")
    ]
    assert results[0]["answer"] == loc(engine, image)["answer"]
    assert [each.get("code") for each in results] == [None, "not_found", "bad_image", "not_found"]
    assert [(each["Host"], "Authorization" in each) for each in site.heard[:2]] == [
        ("photos.test", True),
        ("photos.test:81", False),
    ]
    assert b"SECRET" not in stored_bytes(engine) + f"{results}{caplog.text}".encode()


@pytest.mark.parametrize(
    "address",
    "127.0.0.1 0.0.0.0 10.0.0.5 172.16.0.5 192.168.0.5 169.254.7.7 100.64.0.5 224.0.0.5 ::1 :: fd00::5 fe80::5 "  # noqa: SIM905
    "fec0::5 ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::10.0.0.5 2002:a00:5::".split(),
)
def test_private_addresses_are_refused_by_number_by_name_and_after_a_redirect(site, address):
    site.names["mixed.test"] = [PUBLIC, address]
    direct = f"http://[{address}]/" if ":" in address else f"http://{address}/"
    for url in (direct, "http://mixed.test/", f"http://photos.test/?to={quote(direct)}"):
        with pytest.raises(web.UserError, match="private address"):
            web.fetch(url, private=False)
    assert site.dialled == [PUBLIC]


def test_the_address_that_was_checked_is_the_one_dialled(engine, site):
    site.names["rebinding.test"] = [PUBLIC]
    assert loc(engine, "http://rebinding.test/a")["status"] == "done"
    assert site.dialled == [PUBLIC]


def test_a_setting_allows_private_addresses(make_engine, site):
    assert loc(make_engine(), "http://inside.test/a")["code"] == "bad_input"
    assert loc(make_engine(private_urls=True), "http://inside.test/a")["status"] == "done"


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("huge", "larger than"),
        ("endless", "larger than"),
        ("drip", "did not arrive"),
        ("loop", "redirects more"),
        ("?to=file:///photo.png", "Only http"),
        ("?to=http://photos.test:port/", "malformed"),
    ],
)
def test_a_download_is_bounded(engine, site, monkeypatch, path, words):
    monkeypatch.setattr(web, "MOST_BYTES", 10**6)
    monkeypatch.setattr(web, "SECONDS", 0.5 if path == "drip" else 30)
    assert words in loc(engine, f"http://photos.test/{path}")["summary"]


def test_a_certificate_is_checked_against_the_name_not_the_address(site, tmp_path, monkeypatch):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=photos.test -addext subjectAltName=DNS:photos.test"
    subprocess.run([*make.split(), "-keyout", "key", "-out", "cert"], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    site.get_request = lambda: (context.wrap_socket(site.socket.accept()[0], server_side=True), None)
    site.names["other.test"] = [PUBLIC]
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
    assert web.fetch("https://photos.test/a", private=False) == site.photo
    with pytest.raises(web.UserError, match="certificate"):
        web.fetch("https://other.test/a", private=False)
