"""A model that says what a test tells it to: behind a real socket, or in process for tests on virtual time."""

import asyncio
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Raw:
    """An answer of the server's own, where anything else is the model's."""

    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)


SILENCE = Raw(0)


def completion(content, finish_reason="stop"):
    content = content if isinstance(content, str) else json.dumps(content)
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    return Raw(200, json.dumps({"choices": [choice]}).encode())


def decision(kind, **keys):
    return {"kind": kind, "rationale": "Because.", "specialist_id": None, "query": None, "proposed_action": None} | keys


def shown(request):
    return json.loads(request["messages"][1]["content"])


def proposing(name, **parameters):
    """Sets the entity of that name, through the first capability that it was offered."""

    def answer(request):
        id = next(each["entity_id"] for each in shown(request)["entities"] if each["name"] == name)
        family = next(each["capability_family"] for each in shown(request)["capabilities"] if each["entity_id"] == id)
        action = {"entity_id": id, "capability_family": family, "semantic_parameters": parameters}
        return decision("propose_effect", proposed_action=action)

    return answer


class Script:
    def __init__(self):
        self.requests, self.delay, self._answers = [], 0, [SILENCE]

    def says(self, *answers):
        """In turn, and the last for ever. A function is given the request."""
        self._answers = list(answers)

    def answer(self, request):
        self.requests.append(request)
        answer = self._answers.pop(0) if len(self._answers) > 1 else self._answers[0]
        answer = answer(request) if callable(answer) else answer
        return answer if isinstance(answer, Raw) else completion(answer)


class InProcess(Script):
    """Takes the place of the HTTP exchange alone."""

    settings = '[model]\nbase_url = "http://127.0.0.1:9/v1"\nid = "scripted"\nexecutive = true\n'

    def __init__(self, monkeypatch):
        super().__init__()
        monkeypatch.setattr("hub.brains.model.endpoint.ModelEndpoint._post", self._post)

    async def _post(self, request):
        raw = self.answer(json.loads(json.dumps(request)))
        await (asyncio.Event().wait() if raw is SILENCE else asyncio.sleep(self.delay))
        return raw.status, raw.headers.get("Retry-After", ""), raw.body


class Server(Script):
    """Use it as a context manager."""

    def __enter__(self):
        script, self.heard, self._closing = self, [], threading.Event()

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                script.heard.append((self.path, self.headers["Authorization"]))
                raw = script.answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                if raw is SILENCE:
                    script._closing.wait()
                    return
                self.send_response(raw.status)
                for name, value in {"Content-Length": len(raw.body), **raw.headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(raw.body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.settings = f'[model]\nbase_url = "{self.url}"\nid = "scripted"\nexecutive = true\n'
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()
