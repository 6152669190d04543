"""A company's web proxy, on loopback. It refuses everything, and notes what it was asked."""

import socketserver
import threading
from contextlib import contextmanager


@contextmanager
def web_proxy():
    """Yield the variables that name it, as Docker sets them, and the first line of each request so far."""
    asked = []

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            asked.append(self.rfile.readline().decode().strip())
            self.wfile.write(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_address[1]}"
        variables = {"http_proxy": url, "https_proxy": url, "no_proxy": ""}
        try:
            yield variables | {name.upper(): value for name, value in variables.items()}, asked
        finally:
            server.shutdown()
