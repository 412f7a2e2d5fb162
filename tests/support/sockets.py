"""A websocket server on loopback that keeps what it is sent."""

import threading

from websockets.sync.server import serve


class SocketServer:
    def __enter__(self):
        self.received, self.connections = [], 0
        self._server = serve(self._listen, "127.0.0.1", 0)
        self.host = f"127.0.0.1:{self._server.socket.getsockname()[1]}"
        self.url = f"ws://{self.host}/"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def _listen(self, connection):
        self.connections += 1
        self.received.extend(connection)

    def __exit__(self, *_):
        self._server.shutdown()
