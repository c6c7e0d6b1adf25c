"""A store that is down, hangs or refuses us gives one line with no secret in it."""

import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import mlflow
import pytest

from governance.errors import GovernanceError
from governance.registry.connection import SETTINGS, redact, store_errors
from governance.registry.versions import resolve


@pytest.fixture
def failure(monkeypatch, capfd):
    """The message for a store at this URI."""
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
    before = os.environ.get("MLFLOW_TRACKING_URI")

    def failure(uri):
        mlflow.set_tracking_uri(uri)
        with pytest.raises(GovernanceError) as raised:
            resolve("models:/credit/1")
        message = str(raised.value)
        assert raised.value.exit_code == 3
        assert "hunter2" not in message
        assert "\n" not in message
        assert capfd.readouterr() == ("", "")
        return message

    yield failure
    mlflow.set_tracking_uri(before)


@pytest.mark.parametrize("hangs", [False, True])
def test_a_server_that_is_down_or_hangs(failure, hangs):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if hangs:
            port.listen()
        assert "cannot be reached" in failure(f"http://ann:hunter2@127.0.0.1:{port.getsockname()[1]}")


@pytest.mark.parametrize(
    ("status", "message"),
    [(401, "refused us"), (403, "refused us"), (404, "status 404"), (503, "status 503"), (200, "login page")],
)
def test_a_server_that_answers_with_something_else(failure, status, message):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(b"<html>\nhunter2 is wrong</html>")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            assert message in failure(f"http://ann:hunter2@127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()


def test_a_file_that_is_no_database(failure, tmp_path):
    (tmp_path / "mlflow.db").write_text("some other file" * 100)
    assert "not a database" in failure(f"sqlite:///{tmp_path}/mlflow.db")


def test_a_scheme_that_mlflow_does_not_know(failure):
    assert "failed" in failure("htp://ann:hunter2@127.0.0.1")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("at postgresql://ann:p@ss/w@db:5432/mlflow now", "at postgresql://***@db:5432/mlflow now"),
        ("https://host/rows.csv?sig=abc&x=1 failed", "https://host/rows.csv?*** failed"),
        ("Bearer from-settings", "Bearer ***"),
        ("sqlite:////data/a@b/mlflow.db and models:/credit@champion", None),
    ],
)
def test_redaction(text, shown, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", "from-settings")
    assert redact(text) == (shown or text)


def test_settings_hold_only_inside_and_leave_the_users_own(monkeypatch):
    for name in SETTINGS:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "300")
    with store_errors():
        assert os.environ["MLFLOW_HTTP_REQUEST_MAX_RETRIES"] == "2"
        assert os.environ["MLFLOW_HTTP_REQUEST_TIMEOUT"] == "300"
    assert SETTINGS.keys() & os.environ.keys() == {"MLFLOW_HTTP_REQUEST_TIMEOUT"}
