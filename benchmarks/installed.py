"""Install outside the checkout, from the wheel and from a git URL, and run `demo` and `serve` from the root folder.

The git URL gives the last commit, and the wheel the files as they are. Name `wheel` or `git` to try only one.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import venv
from pathlib import Path

from startup import HELLO

ROOT = Path(__file__).resolve().parents[1]
CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
HANDSHAKE_S = 60


def wheel(folder):
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True, stdout=subprocess.DEVNULL)
    return next(folder.glob("*.whl"))


def git(folder):
    commit = subprocess.check_output(["git", "-C", ROOT, "rev-parse", "HEAD"], text=True).strip()
    return f"git+{ROOT.as_uri()}@{commit}"


def install(source, folder):
    """The `tvp-mcp` of a new virtual environment. torch goes first, as in CI."""
    venv.create(folder, with_pip=True)
    scripts = folder / ("Scripts" if os.name == "nt" else "bin")
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    for requirement in ("torch==2.13.0", source):
        subprocess.run([scripts / "pip", "install", "-q", requirement], check=True, env=environment, cwd=folder)
    return scripts / "tvp-mcp"


def minimal(home):
    """A new user's environment, but for the weights that are already downloaded."""
    home.mkdir()
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "huggingface")
    passed = {name: value for name, value in os.environ.items() if name.startswith("HF_") or name in CERTIFICATES}
    return {"HOME": str(home), "PATH": os.defpath, "HF_HOME": str(cache)} | passed


def demo(command, **where):
    done = subprocess.run([command, "demo", "--json"], capture_output=True, text=True, **where)
    if done.returncode:
        return False, (done.stdout or done.stderr)[-500:].strip()
    result = json.loads(done.stdout)
    pictures = [Path(where["cwd"], each) for each in result.get("pictures", [])]
    return bool(pictures) and all(map(Path.is_file, pictures)), result["summary"]


def serve(command, **where):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([command, "serve"], **pipes, **where) as server:

        def send(method, **fields):
            print(json.dumps({"jsonrpc": "2.0", "method": method, **fields}), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"] if "id" in fields else None

        watchdog = threading.Timer(HANDSHAKE_S, server.kill)
        watchdog.start()
        try:
            name = send("initialize", id=1, params=HELLO)["serverInfo"]["name"]
            send("notifications/initialized")
            tools = send("tools/list", id=2)["tools"]
        except (OSError, ValueError, KeyError) as error:
            return False, repr(error)
        finally:
            watchdog.cancel()
    return server.returncode == 0, f"{name} lists {len(tools)} tools, and exits with {server.returncode}"


if __name__ == "__main__":
    sources, passed = {"wheel": wheel, "git": git}, []
    for name in sys.argv[1:] or sources:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            command = install(sources[name](folder), folder / "venv")
            for check in (demo, serve):
                ok, said = check(command, cwd=folder.anchor, env=minimal(folder / check.__name__))
                print(f"{'ok' if ok else 'FAIL':<4}  {name} {check.__name__}: {said}", flush=True)
                passed.append(ok)
    sys.exit(not all(passed))
