"""A small Hub on loopback: the documented endpoints for creating, committing with LFS, and downloading."""

import base64
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import yaml

TOKEN = "hf_token_of_the_stand_in"


class Hub(ThreadingHTTPServer):
    """`repos[id]` has `private`, `files`, `branches`, `commits` and maybe `gated`. Only the user "you" may write."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.repos, self.blobs, self.cut_uploads = f"http://127.0.0.1:{self.server_port}", {}, {}, False
        self.paid_plan = True
        threading.Thread(target=self.serve_forever, daemon=True).start()


def sha1(data):
    return hashlib.sha1(data).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        if path.startswith("/blobs/") and hub.cut_uploads:
            self.close_connection = True
            return None
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if path.startswith("/blobs/"):
            hub.blobs[hashlib.sha256(body).hexdigest()] = body
            return self.reply({})
        if self.headers.get("Authorization") != f"Bearer {TOKEN}":
            return self.reply({}, 401, **{"X-Error-Message": "Invalid username or password."})
        if path == "/api/validate-yaml":
            yaml.safe_load(json.loads(body)["content"].split("---\n")[1])
            return self.reply({})
        if path == "/api/repos/create":
            return self.create(json.loads(body))
        match = re.fullmatch(r"(?:/api/\w+|/spaces)?/(\w+/[\w-]+)(?:\.git)?(?:/(\w+))?(?:/([^/]+))?(?:/(.*))?", path)
        if not match or match[1] not in hub.repos:
            return self.reply({"error": "Repository not found"}, 404, **{"X-Error-Code": "RepoNotFound"})
        name, action, revision, file = match.groups()
        repo = hub.repos[name]
        if action == "branch":
            status = 409 if revision in ("main", *repo["branches"]) else 200
            repo["branches"].setdefault(revision, repo | {"files": dict(repo["files"])})
            return self.reply({}, status)
        if action != "info" and revision not in (None, "main", self.head(name)):
            if revision not in repo["branches"]:
                return self.reply({"error": "Invalid rev id"}, 404, **{"X-Error-Code": "RevisionNotFound"})
            repo = repo["branches"][revision]
        return getattr(self, action or "revision")(name, repo, body, file)

    do_GET = do_HEAD = do_POST = do_PUT = handle_any

    def create(self, request):
        name = f"{request['organization'] or 'you'}/{request['name']}"
        if not name.startswith("you/"):
            return self.reply({"error": "You may not create a repository there"}, 403)
        if request.get("type") == "space" and not self.server.paid_plan:
            return self.reply({"error": "Gradio Spaces require a subscription"}, 402)
        status = 409 if name in self.server.repos else 200
        empty = {"private": request["visibility"] == "private", "files": {}, "branches": {}, "commits": 0}
        self.server.repos.setdefault(name, empty)
        return self.reply({"url": f"{self.server.url}/{'spaces/' * (request.get('type') == 'space')}{name}"}, status)

    def revision(self, name, repo, *_):
        siblings = [{"rfilename": file} for file in repo["files"]]
        return self.reply({"id": name, "private": repo["private"], "sha": self.head(name), "siblings": siblings})

    def tree(self, name, repo, body, folder):
        files = [
            {"type": "file", "path": path, "size": len(data), "oid": sha1(data)} for path, data in repo["files"].items()
        ]
        return self.reply([] if folder else files)

    def preupload(self, name, repo, body, _):
        modes = {
            file["path"]: "lfs" if file["path"].endswith(".safetensors") else "regular"
            for file in json.loads(body)["files"]
        }
        return self.reply(
            {"files": [{"path": path, "uploadMode": mode, "shouldIgnore": False} for path, mode in modes.items()]}
        )

    def info(self, name, repo, body, _):  # Git LFS's batch API
        objects = json.loads(body)["objects"]
        return self.reply(
            {
                "objects": [
                    one | {"actions": {"upload": {"href": f"{self.server.url}/blobs/{one['oid']}"}}} for one in objects
                ]
            }
        )

    def commit(self, name, repo, body, _):
        for line in map(json.loads, body.splitlines()[1:]):
            file = line["value"]
            repo["files"][file["path"]] = (
                self.server.blobs[file["oid"]] if line["key"] == "lfsFile" else base64.b64decode(file["content"])
            )
        repo["commits"] += 1
        return self.reply(
            {"commitUrl": f"{self.server.url}/{name}/commit/{self.head(name)}", "commitOid": self.head(name)}
        )

    def resolve(self, name, repo, body, file):
        headers = {"X-Repo-Commit": self.head(name)}
        if repo.get("gated"):
            reason = f"Access to model {name} is restricted and you are not in the authorized list."
            return self.reply({}, 403, **{"X-Error-Code": "GatedRepo", "X-Error-Message": reason})
        if file not in repo["files"]:
            return self.reply({"error": "Entry not found"}, 404, **headers, **{"X-Error-Code": "EntryNotFound"})
        return self.reply(repo["files"][file], ETag=f'"{sha1(repo["files"][file])}"', **headers)

    def head(self, name):
        return sha1(f"{name} {self.server.repos[name]['commits']}".encode())

    def reply(self, content, status=200, **headers):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for key, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(key, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def log_message(self, *_):
        pass
