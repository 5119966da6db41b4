import socket
import uuid

import pytest

from wildspeed.systemd import notify


@pytest.mark.parametrize("abstract", [False, True])
def test_the_manager_hears_the_service(abstract, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = uuid.uuid4().hex
    monkeypatch.setenv("NOTIFY_SOCKET", f"@{name}" if abstract else name)
    notify("nobody listens yet, and that is no error")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{name}" if abstract else name)
        notify("READY=1")
        assert manager.recv(100) == b"READY=1"
