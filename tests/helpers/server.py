"""A file server on loopback that takes ranges, counts what it sends, and fails on demand."""

import multiprocessing
import os
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        path = self.server.folder / unquote(self.path.partition("?")[0]).lstrip("/")
        size = path.stat().st_size if path.is_file() else 0
        wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")) if size else None
        start, stop = (int(wanted[1]), min(int(wanted[2] or size) + 1, size)) if wanted else (0, size)
        self.server.requests.append((path.name, start, stop if self.command == "GET" else start))
        if self.server.login and self.headers.get("Authorization") != self.server.login:
            return self.send_error(401)
        if self.server.query and self.path.partition("?")[2] != self.server.query:
            return self.send_error(403)
        if place := self.server.moved.get(self.path):
            self.send_response(302)
            self.send_header("Location", place)
            self.send_header("Content-Length", "0")
            return self.end_headers()
        if fault := self.server.fault(path.name, start):
            self.close_connection = True
            return None if fault == "drop" else self.send_error(fault)
        self.send_response(206 if wanted else 200 if size else 404)
        self.send_header("Accept-Ranges", "bytes")
        self.send_header("Content-Length", str(stop - start))
        if size:
            self.send_header("ETag", f'"{path.stat().st_mtime_ns}"')
        if wanted:
            self.send_header("Content-Range", f"bytes {start}-{stop - 1}/{size}")
        self.end_headers()
        if self.command == "GET" and size:
            with open(path, "rb") as file:
                self.connection.sendfile(file, start, stop - start)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


def no_fault(name, start):
    return None


@contextmanager
def serving(folder=".", fault=no_fault, login=None, query=None, moved=None, is_forked=False):
    """`fault` may wait, and may give a status or "drop". `requests` lists each name and range of bytes.

    Every request needs `login` as its Authorization, and `query`. `moved` maps paths to where they redirect.
    pyogrio, and at times rasterio, hold up every thread while they wait. They need a server that `is_forked`.
    """
    with Server(("127.0.0.1", 0), Handler) as server:
        settings = {"folder": Path(folder).resolve(), "fault": fault, "login": login, "query": query}
        settings |= {"moved": moved or {}, "requests": []}
        vars(server).update(settings)
        server.url = f"http://127.0.0.1:{server.server_port}"
        if is_forked:
            context = multiprocessing.get_context("spawn" if os.name == "nt" else "fork")
            process = context.Process(target=_serve_on, args=(server.socket, settings), daemon=True)
            process.start()
            try:
                yield server
            finally:
                process.kill()
                process.join()
            return
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def _serve_on(socket, settings):
    server = Server(socket.getsockname(), Handler, bind_and_activate=False)
    server.socket = socket
    vars(server).update(settings)
    server.serve_forever()
