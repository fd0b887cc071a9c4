"""The HTTP server's guards, uploads and token."""

import base64
import io
import os
import socket
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import httpx2
import pytest
from PIL import ExifTags, Image

from rendered import Eyes
from served import BEARER, TOKEN, Served, spawned
from tvp_gpu_tools.contract.errors import UserError
from tvp_mcp.view import uploads
from tvp_mcp.web import access

GUARDED = [
    ("POST", "/mcp"),
    ("GET", "/mcp"),
    ("PUT", "/photos/a.png"),
    ("GET", "/pictures/a-1.jpg"),
    ("POST", "/api/sign-in"),
    ("POST", "/api/photos"),
    ("POST", "/api/tools"),
    ("GET", "/page/%2e%2e/access.py"),
    ("GET", "/elsewhere"),
]


@pytest.fixture
def served(room, tmp_path):
    with closing(Served(Eyes(room), ["https://GPU.example:8443/"], home=tmp_path / "home")) as served:
        yield served


def begun_upload(url, size):
    """A connection that has announced a photo and sent none of it."""
    raw = socket.create_connection(("127.0.0.1", httpx2.URL(url).port))
    head = f"PUT /photos/a.png HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
    raw.sendall(f"{head}Expect: 100-continue\r\nContent-Length: {size}\r\n\r\n".encode())
    return raw


def test_nothing_but_the_page_itself_is_served_without_the_token(served):
    with httpx2.Client(base_url=served.url, trust_env=False) as http:
        for secret in (None, b"Bearer", b"Bearer wrong", f"Basic {TOKEN}", f"Bearer {TOKEN}x", "Bearer é".encode()):
            for method, path in GUARDED:
                headers = {"Authorization": secret} if secret else {}
                reply = http.request(method, path, headers=headers, params={"token": TOKEN})
                assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
                assert TOKEN not in reply.text
        assert "default-src 'none'" in http.get("/").headers["Content-Security-Policy"]
        assert http.post("/api/about", headers={"Authorization": f"bearer {TOKEN}"}).status_code == 200


def test_other_hosts_and_origins_are_refused_even_with_the_token(served):
    def statuses(**headers):
        return {
            served.http.request(*each, headers=headers).status_code for each in (("GET", "/"), ("POST", "/api/about"))
        }

    for host in ("evil.example", "localhost.evil.example", "127.0.0.1.evil.example:80", "[", ""):
        assert statuses(Host=host) <= {400, 421}
    for origin in ("http://evil.example", "null", "http://127.0.0.1:1", f"{served.url}.evil.example", ""):
        assert statuses(Origin=origin) == {403}
    assert served.http.post("/mcp", headers={"Host": "evil.example"}).status_code == 421
    assert served.http.post("/mcp", headers={"Origin": "http://evil.example"}).status_code == 403
    for host in ("localhost:9000", "[::1]:9000", "gpu.example"):
        assert statuses(Host=host) == statuses(Host=host, Origin=f"https://{host}") == {200}


def test_a_ticket_only_signs_in_and_only_once_and_in_time(served, monkeypatch):
    def status(path, secret):
        return served.http.post(path, headers={"Authorization": f"Bearer {secret}"}).status_code

    ticket = served.access.issue_ticket()
    assert [status(path, ticket) for path in ("/api/about", "/api/sign-in", "/api/sign-in")] == [401, 200, 401]
    monkeypatch.setattr(access, "TICKET_S", 0)
    assert status("/api/sign-in", served.access.issue_ticket()) == 401
    assert TOKEN not in served.http.post("/api/sign-in").text


def test_a_big_upload_keeps_its_bytes_and_its_preview_has_no_metadata(served, room):
    tags, buffer = Image.Exif(), io.BytesIO()
    tags.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = 26
    Image.fromarray(room.photo.pixels).save(buffer, "JPEG", exif=tags)
    content = buffer.getvalue() + bytes(6 * 2**20)
    saved = served.upload(content, "IMG 1.JPG")
    assert Path(saved["image"]).read_bytes() == content
    assert served.engine.services.scenes.photo(saved["image"]).exif_focal_px == pytest.approx(480, rel=0.02)
    preview = served.act("show", image=saved["image"])["picture"].partition(",")[2]
    assert not Image.open(io.BytesIO(base64.b64decode(preview))).getexif()
    assert served.upload(content, "IMG 1.JPG") == saved != served.upload(content + b"x", "IMG 1.JPG")


def test_any_name_lands_safely_in_the_inbox(served, image):
    names = ["..%2F..%2Ftoken", "C:%5Cx%5C..%5Cy.png", ".bashrc", "CON", "a%00b.html", "", "居" * 300, "%3Cb%3E.png"]
    for name in names:
        path = Path(served.upload(Path(image).read_bytes(), name)["image"])
        assert (path.parent, path.suffix in (".png", ".jpg")) == (served.settings.inbox, True)
        assert path.stem.replace("-", "").isalnum()
    assert len(served.act("photos")["photos"]) == len(names)


def test_a_refused_upload_leaves_nothing(served, monkeypatch):
    assert served.upload(b"<html>", "notes.png")["summary"].startswith("notes.png is not an image")
    assert served.upload(b"")["code"] == "bad_image"
    with begun_upload(served.url, 200_000_001) as raw:
        assert b" 413 " in raw.recv(100)
    monkeypatch.setattr(uploads, "MOST_BYTES", 1000)
    assert served.upload(iter([bytes(600)] * 2))["code"] == "limit"
    assert list(served.settings.inbox.glob("*")) == []


def test_the_pages_routes_read_nothing_else(served, image):
    served.upload(Path(image).read_bytes())
    (served.settings.inbox / "link.png").symlink_to(image)
    for action in ("show", "thumbnail", "sharper", "snaps", "forget"):
        assert {served.act(action, image=each)["code"] for each in (image, "link.png", "../library.db")} == {
            "not_found"
        }
    for path in ("/pictures/..%2Flibrary.db", "/pictures/a%00"):
        assert served.http.get(path).status_code == 404
    assert served.http.post("/api/show", content=b"[").json()["code"] == "bad_input"


def test_the_token_is_made_once_and_a_weak_one_is_refused_unshown(tmp_path, monkeypatch):
    token, file = access.load_token(tmp_path / "home")
    assert stat.S_IMODE(Path(file).stat().st_mode) == 0o600
    Path(file).write_text(f"{token}\r\n", "utf-8-sig")
    assert access.load_token(tmp_path / "home")[0] == token != access.load_token(tmp_path / "other")[0]
    monkeypatch.setenv("TVP_TOKEN", TOKEN)
    assert access.load_token(tmp_path / "home") == (TOKEN, "TVP_TOKEN")
    assert "TVP_TOKEN" not in os.environ
    monkeypatch.setenv("TVP_TOKEN", "hunter2")
    with pytest.raises(UserError, match="16 to 512") as refusal:
        access.load_token(tmp_path / "home")
    assert "hunter2" not in str(refusal.value)


def test_the_command_keeps_the_token_to_itself_and_stops_cleanly(tmp_path, image):
    environment = os.environ | {"TVP_HOME": str(tmp_path), "TVP_TOKEN": TOKEN}
    with spawned(environment, "serve", "--http", stderr=subprocess.STDOUT) as (process, url, printed):
        refusal = httpx2.post(
            f"{url}/api/show", json={"image": image}, headers=BEARER, timeout=60, trust_env=False
        ).json()
        assert (url.startswith("http://127.0.0.1:"), refusal["code"]) == (True, "not_found")
        words = ["-m", "tvp_mcp", "ui", "--no-browser", "--port", url.rpartition(":")[2]]
        second = subprocess.run([sys.executable, *words], env=environment, capture_output=True, text=True)
        assert "give another --port" in second.stdout + second.stderr
        with begun_upload(url, 1000) as raw:
            assert b" 100 " in raw.recv(100)
            process.terminate()
            assert (process.stdout.read(), process.wait(), list(tmp_path.glob("inbox/*"))) == ("", 0, [])
    assert TOKEN not in printed
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()]
