"""The web server of `mcts-rl play --browser`. It answers only its own page, on this machine."""

import contextlib
import io
import logging
import queue
import re
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable, Iterator
from typing import Any

from mcts_rl.arena.human_seats import PlaySettings
from mcts_rl.errors import SettingError
from mcts_rl.printing import plain_data
from mcts_rl.viewer.pages import assemble
from mcts_rl.viewer.session import Command, Session

try:
    import flask
    from werkzeug.serving import make_server
except ImportError as error:
    raise SettingError("--browser needs Flask; run: pip install flask") from error

_HOST = "127.0.0.1"
_MOST_BYTES = 2**24
_LONGEST_WAIT = 20.0
_COMMANDS = ("move", "undo", "resign", "hint", "level", "new", "review")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def application(session: Session) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    request = flask.request
    app.config.update(TRUSTED_HOSTS=[_HOST, "localhost"], MAX_CONTENT_LENGTH=_MOST_BYTES)
    page = assemble("play", "mcts-rl", {}, may_connect=True)

    @app.before_request
    def refuse_other_origins() -> None:
        own = request.host_url.rstrip("/")
        if request.headers.get("Origin", None if request.method == "POST" else own) != own:
            flask.abort(403)

    @app.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    @app.get("/")
    def home() -> str:
        return page

    @app.get("/state")
    def state() -> Any:
        return plain_data(session.state_after(request.args.get("after", -1, int), _LONGEST_WAIT))

    @app.get("/file")
    def file() -> flask.Response:
        try:
            name, contents = session.download(_LONGEST_WAIT) or flask.abort(404)
        except queue.Empty:
            flask.abort(503)
        return flask.send_file(io.BytesIO(contents), "application/octet-stream", True, name)

    @app.post("/command")
    def command() -> tuple[str, int]:
        given = request.get_json()
        if not isinstance(given, dict) or given.get("name") not in _COMMANDS:
            flask.abort(400)
        session.send(Command(given["name"], given.get("argument"), given.get("turn", -1)))
        return "", 204

    @app.post("/load")
    def load() -> tuple[str, int]:
        suffix = re.search(r"(\.[A-Za-z]{1,4})?\Z", request.args.get("name", ""))
        session.send(Command("load", (suffix[0] if suffix else "", request.get_data()), None))
        return "", 204

    return app


@contextlib.contextmanager
def serving(session: Session, port: int) -> Iterator[str]:
    """Yield the page's address."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        raise SettingError(f"cannot use port {port}: {error.strerror}; leave out --port") from error
    with listener:
        server = make_server(_HOST, port, application(session), threaded=True, fd=listener.fileno())
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://{_HOST}:{listener.getsockname()[1]}/"
        finally:
            server.shutdown()


def serve(settings: PlaySettings, port: int, say: Callable[[str], None]) -> None:
    with serving(session := Session(settings), port) as address:
        say(f"Play at {address} and press Ctrl-C here to stop")
        if sys.stdout.isatty():
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        session.start()
        try:
            session.run()
        except KeyboardInterrupt:
            if path := session.state.get("path"):
                say(f"The game is in {path}")
