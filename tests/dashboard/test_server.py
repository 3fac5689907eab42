"""Who may reach the dashboard's server, and what it accepts."""

import contextlib
import http.client
import json
import socket
import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from websockets.exceptions import ConnectionClosedError

from armada.errors import RefusedError
from armada_ros.dashboard.requests import read_request
from armada_ros.dashboard.server import DashboardServer
from dashboard_client import DashboardClient

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}
TARGET = {"op": "target", "side": "left", "position_m": [0.3, 0, 0.7], "quat_xyzw": [0, 0, 0, 1]}


@pytest.fixture(scope="module")
def server():
    return DashboardServer(0, lambda text: {"bytes": len(text)})


def get(server, path, **headers):
    """The connection always goes to the server. Only the headers name other places."""
    headers = {key: text.format(port=server.port) for key, text in headers.items() if text}
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request("GET", path, headers=headers)
        return connection.getresponse()


@pytest.mark.parametrize("path", ["/view", "/requests"])
@pytest.mark.parametrize(
    ("host", "origin", "status"),
    [
        ("127.0.0.1:{port}", "http://127.0.0.1:{port}", 101),
        ("localhost:9000", "http://localhost:9000", 101),  # Through an SSH tunnel.
        ("127.0.0.1:{port}", "https://other.example", 403),
        ("127.0.0.1:{port}", "http://127.0.0.1:1", 403),
        ("127.0.0.1:{port}", "null", 403),
        ("127.0.0.1:{port}", None, 403),
        ("rebound.example:{port}", "http://rebound.example:{port}", 403),
        ("localhost.example:{port}", "http://localhost.example:{port}", 403),
    ],
)
def test_only_the_dashboards_own_page_opens_a_socket(server, path, host, origin, status):
    assert get(server, path, Host=host, Origin=origin, **UPGRADE).status == status


def test_only_the_pages_files_are_served_and_only_under_a_loopback_name(server):
    assert get(server, "/").status == 200
    assert get(server, "/", Host="rebound.example:{port}").status == 403
    assert get(server, "/../server.py").status == 404


def test_a_busy_port_gives_way_to_a_free_one():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        second = DashboardServer(taken.getsockname()[1], print)
        assert second.port != taken.getsockname()[1]
        assert get(second, "/").status == 200


def test_requests_are_answered_while_a_view_is_awaited(server):
    server.show({"at_s": "before the page asked"})
    with DashboardClient(f"127.0.0.1:{server.port}") as client:
        looking = threading.Thread(target=client.look)
        looking.start()
        assert client.ask(op="stop") == {"bytes": 14}
        assert client.view == {}
        while looking.is_alive():
            server.show({"at_s": "after"})
            looking.join(0.01)
        assert client.view == {"at_s": "after"}


def test_an_oversized_request_closes_its_socket_unread(server):
    with DashboardClient(f"127.0.0.1:{server.port}") as client:
        assert client.ask(op="x" * 4000)["bytes"] > 4000
        with pytest.raises(ConnectionClosedError, match="too big"):
            client.ask(op="x" * 4096)


@pytest.mark.parametrize("age_s", [5, -5])
def test_only_a_stop_is_taken_from_a_page_that_is_out_of_date(age_s):
    seen = {"seen_s": time.monotonic() - age_s}
    assert read_request(json.dumps({"op": "stop"} | seen)).op == "stop"
    for request in (
        {"op": "enable"},
        {"op": "recover"},
        {"op": "goal", "x_y_yaw": [0, 0, 0]},
        TARGET,
    ):
        with pytest.raises(RefusedError, match="out of date"):
            read_request(json.dumps(request | seen))


@pytest.mark.parametrize(
    "change",
    [
        {"op": "hand_over"},
        {"side": "middle"},
        {"position_m": [float("nan"), 0, 0]},
        {"position_m": [None, 0, 0]},
        {"quat_xyzw": [0, 0, 0, 0]},
    ],
)
def test_a_malformed_request_is_refused(change):
    with pytest.raises(RefusedError, match="malformed"):
        read_request(json.dumps(TARGET | change | {"seen_s": time.monotonic()}))


@given(st.text() | st.binary())
def test_noise_is_refused(noise):
    with pytest.raises(RefusedError):
        read_request(noise)
