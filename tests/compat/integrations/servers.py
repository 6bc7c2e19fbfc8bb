"""As much of S3 and of Cloud Storage as their SDKs need here, on loopback."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import google_crc32c


class Bucket(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # which answers `Expect: 100-continue`

    def answer(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        key = re.search(r"Credential=([^/]*)/\d+/([^/]*)", self.headers.get("Authorization", ""))
        status, reply = self.serve(unquote(url.path), query, body)
        signer = key and [*key.groups(), self.headers.get("X-Amz-Security-Token")]
        self.server.requests.append([self.command, unquote(url.path), query, signer, status])
        reply = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_PUT = do_POST = do_DELETE = answer

    def log_message(self, *arguments):
        pass


class S3(Bucket):
    def serve(self, path, query, body):
        objects, key = self.server.objects, path.partition("/bucket/")[2]
        if not key:
            times = (f"2026-01-{day:02}T00:00:00Z" for day in range(len(objects), 0, -1))  # newest first
            rows = map(
                "<Contents><Key>{}</Key><LastModified>{}</LastModified></Contents>".format, objects, times
            )
            return 200, f"<ListBucketResult>{''.join(rows)}</ListBucketResult>".encode()
        if self.command == "PUT":
            objects[key] = body
            return 200, b""
        if key not in objects:
            return 404, b"<Error><Code>NoSuchKey</Code></Error>"
        return (204, objects.pop(key)[:0]) if self.command == "DELETE" else (200, objects[key])


class CloudStorage(Bucket):
    def serve(self, path, query, body):
        objects, key = self.server.objects, path.partition("/o/")[2]
        if self.command == "POST":
            if self.server.refusals:
                return self.server.refusals.pop(), {}
            boundary = body.partition(b"\r\n")[0]
            facts, content = (part.partition(b"\r\n\r\n")[2][:-2] for part in body.split(boundary)[1:3])
            key = json.loads(facts)["name"]
            objects[key] = content
        elif path.endswith("/o"):
            return 200, {"items": [{"name": name} for name in objects if name.startswith(query["prefix"])]}
        elif not key:
            return (200 if path.endswith("/bucket") else 404), {}
        if key not in objects:
            return 404, {}
        if self.command == "DELETE":
            return 204, objects.pop(key)[:0]
        sums = {"crc32c": google_crc32c.Checksum(objects[key]), "md5Hash": hashlib.md5(objects[key])}
        facts = {"name": key, **{name: base64.b64encode(one.digest()).decode() for name, one in sums.items()}}
        return 200, objects[key] if query.get("alt") == "media" else facts


class Server(HTTPServer):
    def __init__(self, kind):
        super().__init__(("127.0.0.1", 0), kind)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.objects, self.refusals = [], {}, []

    def take(self):
        taken = {"requests": self.requests, "objects": self.objects}
        self.requests, self.objects = [], {}
        return taken


@contextmanager
def serving(kind):
    with Server(kind) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
