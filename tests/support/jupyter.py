"""A Jupyter server on the loopback interface."""

import json
import os
import signal
import socket
import subprocess
import urllib.request
from contextlib import contextmanager

from support.commands import SCRIPTS_DIRECTORY, wait_until


@contextmanager
def start_jupyter_server(directory, *command):
    """Run `command`, by default JupyterLab, in `directory`, and yield the server's URL."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    home = directory.parent / f"jupyter-{port}"
    home.mkdir()
    settings = {
        "ServerApp": {"ip": "127.0.0.1", "port": port, "allow_root": True, "open_browser": False},
        "IdentityProvider": {"token": ""},
        "LabApp": {
            "open_browser": False,
            "news_url": None,
            "extension_manager": "readonly",
            "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        },
    }
    (home / "jupyter_server_config.json").write_text(json.dumps(settings))
    environment = {
        "JUPYTER_CONFIG_DIR": str(home),
        "JUPYTER_DATA_DIR": str(home),
        "PATH": f"{SCRIPTS_DIRECTORY}{os.pathsep}{os.environ['PATH']}",
    }
    program, *arguments = command or ("jupyter-lab",)
    server = subprocess.Popen(
        [SCRIPTS_DIRECTORY / program, *arguments],
        cwd=directory,
        env=os.environ | environment,
        stdin=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        url = f"http://127.0.0.1:{port}"
        wait_until(lambda: _is_responding(url))
        yield url
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()


def _is_responding(url):
    try:
        return urllib.request.urlopen(f"{url}/api").status == 200
    except OSError:
        return False
