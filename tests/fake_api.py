"""A loopback stand-in for both providers' APIs, which rejects what the real ones reject."""

import base64
import io
import json
import select
import socket
import socketserver
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image

KEY = "test-key-123"
REJECTED = {"/v1/messages": {"temperature", "n"}, "/v1/chat/completions": {"n", "max_tokens", "temperature", "stop"}}


class FakeApi(ThreadingHTTPServer):
    """Plays `script`: a reply's text, an HTTP status, {"stop": reason}, a raw body, (status, body), or None to stall.

    With `context_tokens` it refuses, as vLLM does, a request whose prompt and limit on the reply do not fit.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.requests, self.released = [], [], threading.Event()
        self.context_tokens, self.retry_after_ms = None, 1
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()

    @property
    def environment(self):
        url = f"http://127.0.0.1:{self.server_port}"
        return {
            "ANTHROPIC_BASE_URL": url,
            "OPENAI_BASE_URL": f"{url}/v1",
            "ANTHROPIC_API_KEY": KEY,
            "OPENAI_API_KEY": KEY,
        }

    def close(self):
        self.released.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        if self.path not in REJECTED or REJECTED[self.path] & set(body) or body.get("store") or self._too_big(body):
            return self._send(400, {"error": {"message": "unsupported request"}})
        if (context := self.server.context_tokens) and 1000 + body.get("max_completion_tokens", 1) > context:
            message = f"This model's maximum context length is {context} tokens, and the request is longer."
            return self._send(400, {"object": "error", "message": message, "type": "BadRequestError", "code": 400})
        step = self.server.script.pop(0)
        if isinstance(step, tuple):
            return self._send(*step)
        if step is None:
            return self.server.released.wait()
        if isinstance(step, bytes):
            return self._send(200, step)
        if isinstance(step, int):
            return self._send(step, {"error": {"message": f"failed for {KEY}"}})
        text, stop = (step, None) if isinstance(step, str) else ("", step["stop"])
        if self.path == "/v1/messages":
            usage = {"input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 50}
            content = [{"type": "thinking", "thinking": "{", "signature": ""}, {"type": "text", "text": text}]
            return self._send(
                200, {"type": "message", "content": content, "stop_reason": stop or "end_turn", "usage": usage}
            )
        usage = {"prompt_tokens": 1000, "completion_tokens": 50, "prompt_tokens_details": {"cached_tokens": 900}}
        if stop == "length":
            usage["completion_tokens"] = body.get("max_completion_tokens", 50)
        choice = {"index": 0, "finish_reason": stop or "stop", "message": {"role": "assistant", "content": text}}
        return self._send(200, {"choices": [choice], "usage": usage})

    def _too_big(self, body):
        """The real ones shrink a big picture silently, which shifts its coordinates."""
        for part in body["messages"][-1]["content"]:
            if part["type"] != "text":
                data = part["source"]["data"] if "source" in part else part["image_url"]["url"].partition("base64,")[2]
                width, height = Image.open(io.BytesIO(base64.b64decode(data))).size
                if max(width, height) > 1568 or width * height > 1_150_000:
                    return True
        return False

    def _send(self, status, body):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(data),
            "retry-after-ms": self.server.retry_after_ms,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class SocksProxy(socketserver.ThreadingTCPServer):
    """A SOCKS5 proxy that notes the port asked for, and always connects to `api`."""

    daemon_threads = True

    def __init__(self, api):
        super().__init__(("127.0.0.1", 0), SocksHandler)
        self.api, self.ports, self.url = api, [], f"socks5://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class SocksHandler(socketserver.BaseRequestHandler):
    def handle(self):
        client = self.request
        client.recv(256)
        client.sendall(b"\x05\x00")
        self.server.ports.append(int.from_bytes(client.recv(256)[-2:]))
        with socket.create_connection(self.server.api.server_address) as target:
            client.sendall(b"\x05\x00\x00\x01" + bytes(6))
            while data := (ready := select.select([client, target], [], [])[0][0]).recv(65536):
                (target if ready is client else client).sendall(data)
