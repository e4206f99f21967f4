"""A small HTTP server on loopback, in a thread."""

import contextlib
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .process import LOOPBACK, free_port


class Server:
    """`respond(request_body)` returns the status and the text to send. Credentials turn on TLS."""

    def __init__(self, respond, content_type="text/plain; version=0.0.4", credentials=None):
        self.address = f"{LOOPBACK}:{(port := free_port())}"
        self._http = ThreadingHTTPServer((LOOPBACK, port), _Handler)
        self._http.respond, self._http.content_type = respond, content_type
        if credentials:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(credentials.cert, credentials.key)
            self._http.socket = context.wrap_socket(self._http.socket, server_side=True)
        threading.Thread(target=self._http.serve_forever, args=(0.2,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self._http.shutdown()
        self._http.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        # Our clients are killed without notice.
        with contextlib.suppress(ConnectionError, ssl.SSLError):
            super().handle()

    def do_GET(self):
        status, text = self.server.respond(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", self.server.content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *args):
        """Silent: there is a scrape every second."""
