"""The worker's own faults, with a loopback stand-in for the model hub."""

import hashlib
import json
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

from tvp_gpu_tools.contract import progress
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.networks import downloads
from tvp_gpu_tools.networks.settings import Networks
from tvp_gpu_tools.networks.worker_process import WorkerProcess

pytestmark = pytest.mark.networks
COMMIT = "c" * 40
FILES = {"config.json": b"{}", "model.safetensors": bytes(range(256)) * 4000}


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self._send(FILES[self.path.rpartition("/")[2]], body=False)

    def do_GET(self):
        name = self.path.partition("?")[0].rpartition("/")[2]
        self.server.asked += 1
        if "/tree/" in self.path:
            listed = [{"type": "file", "path": k, "size": len(data), "oid": _oid(data)} for k, data in FILES.items()]
            self._send(json.dumps(listed).encode())
        elif name not in FILES:
            self._send(json.dumps({"id": "test/model", "sha": COMMIT}).encode())
        elif name.endswith("safetensors") and self.server.stalls:
            self._send(FILES[name], body=False)
            self.wfile.write(FILES[name][:500_000])
            self.server.stalled.set()
            self.rfile.read(1)
        else:
            self._send(FILES[name])

    def _send(self, data, body=True):
        self.send_response(200)
        for name, value in {"Content-Length": len(data), "ETag": _oid(data), "X-Repo-Commit": COMMIT}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data * body)

    def log_message(self, *_):
        pass


def _oid(data):
    return hashlib.sha1(data).hexdigest()


def test_an_interrupted_download_is_finished_then_needs_no_network_and_an_idle_worker_leaves(tmp_path, monkeypatch):
    hub = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    hub.stalls, hub.stalled, hub.asked, hub.daemon_threads = True, threading.Event(), 0, True
    threading.Thread(target=hub.serve_forever, daemon=True).start()
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    names = dict.fromkeys(("detector", "segmenter", "depth_model", "embedder"), "test/model")
    worker = WorkerProcess(Networks(**names, idle_s=1))

    def cancel(_):
        if hub.stalled.is_set():
            raise UserError("cancelled", "It was cancelled.")

    try:
        with progress.listening(cancel), pytest.raises(UserError, match="It was cancelled"):
            worker.call("fetch_weights")
        hub.stalls, noted = False, []
        with downloads.noting(noted.append):
            worker.call("fetch_weights")
        assert noted == ["test/model"]
        assert next(tmp_path.rglob("model.safetensors")).read_bytes() == FILES["model.safetensors"]
        asked = hub.asked
        worker.call("fetch_weights")
        assert (worker.call("describe")["revisions"], hub.asked) == ({"test/model": COMMIT}, asked)
        process, deadline = psutil.Process(worker.pid), time.monotonic() + 60
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.1)
        with pytest.raises(UserError, match="A network failed"):
            worker.call("embed", "these weights are no model")
    finally:
        worker.stop()
        hub.shutdown()
        hub.server_close()


def test_a_full_gpu_gives_way_to_the_cpu_unless_it_was_named():
    script = """
from tvp_gpu_tools.networks.settings import Networks
from tvp_gpu_tools.worker.tasks import Tasks
def where(self):
    if self._networks.device != "cpu":
        raise RuntimeError("CUDA out of memory")
    return "cpu"
Tasks.where = where
print(Tasks(Networks()).run("where", ()))
Tasks(Networks(device="cuda")).run("where", ())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout.strip(), done.stderr.splitlines()[-1]) == ("cpu", "RuntimeError: CUDA out of memory")
