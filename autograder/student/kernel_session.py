"""What the running IPython kernel knows about its notebook. Outside a kernel, nothing."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

SERVER_TIMEOUT_SECONDS = 5


def get_shell() -> Any:
    """Return the IPython shell of this process, or None."""
    ipython = sys.modules.get("IPython")
    return ipython and ipython.get_ipython()


def get_executed_sources() -> list[str]:
    """Return the source of each cell that this kernel has run, in order."""
    shell = get_shell()
    return list(shell.history_manager.input_hist_raw) if shell and shell.history_manager else []


def get_launch_path(kernel_directory: Path) -> Path | None:
    """Return the notebook that the editor started this kernel for. It may since be renamed."""
    shell = get_shell()
    if vscode_path := shell and shell.user_ns.get("__vsc_ipynb_file__"):
        return Path(vscode_path)
    name = Path(os.environ.get("JPY_SESSION_NAME", "")).name
    return kernel_directory / name if name else None


def query_session_paths() -> list[Path]:
    """Ask the Jupyter server that started this kernel for the current paths of its notebooks.

    Returns an empty list if there is no such server, as in VS Code, or if it refuses.
    """
    import psutil

    if not (shell := get_shell()) or "connection_file" not in shell.config["IPKernelApp"]:
        return []
    connection_file = Path(shell.config["IPKernelApp"]["connection_file"])
    kernel_id = connection_file.stem.removeprefix("kernel-")
    for process in psutil.Process().parents():
        with suppress(OSError, ValueError, LookupError, TypeError):
            server_file = connection_file.with_name(f"jpserver-{process.pid}.json")
            server = json.loads(server_file.read_bytes())
            return [
                Path(server["root_dir"], session["path"]).resolve()
                for session in _request_sessions(server["url"], server["token"])
                if session["kernel"]["id"] == kernel_id and session["type"] == "notebook"
            ]
    return []


def _request_sessions(url: str, token: str) -> Any:
    from urllib.request import ProxyHandler, Request, build_opener

    request = Request(f"{url}api/sessions", headers={"Authorization": f"token {token}"})
    opener = build_opener(ProxyHandler({}))  # the token must not go through a proxy
    with opener.open(request, timeout=SERVER_TIMEOUT_SECONDS) as response:
        return json.load(response)
