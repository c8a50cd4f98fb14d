"""Launching JupyterLab at the syllabus."""

import json
import os
import subprocess
import sys
from pathlib import Path

from autograder.atomic_write import write_atomically

SYLLABUS = "README.md"
# JupyterLab opens Markdown as source, unless a workspace or a setting requests the preview.
WIDGET = f"markdownviewer-widget:{SYLLABUS}"
WORKSPACE = {
    "data": {
        WIDGET: {"data": {"path": SYLLABUS, "factory": "Markdown Preview"}},
        "layout-restorer:data": {
            "main": {"dock": {"type": "tab-area", "currentIndex": 0, "widgets": [WIDGET]}},
            "left": {"collapsed": False, "current": "filebrowser", "widgets": ["filebrowser"]},
            "relativeSizes": [0.2, 0.8, 0],
        },
    },
    "metadata": {"id": "default"},
}


def launch_jupyterlab(course_directory: Path) -> int:
    """Run JupyterLab with the course's own saved layout, and return its exit status."""
    from jupyterlab_server.workspaces_handler import WORKSPACE_EXTENSION, slugify

    workspaces_directory = course_directory.resolve() / ".workspaces"
    workspace_path = workspaces_directory / (slugify("default") + WORKSPACE_EXTENSION)
    if not workspace_path.exists():
        write_atomically(workspace_path, json.dumps(WORKSPACE))
    command = [sys.executable, "-m", "jupyterlab"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # as in most containers
        command.append("--allow-root")
    environment = os.environ | {"JUPYTERLAB_WORKSPACES_DIR": str(workspaces_directory)}
    with subprocess.Popen(command, cwd=course_directory, env=environment) as server:
        while True:
            try:
                return server.wait()
            except KeyboardInterrupt:  # the server received it too, and asks for confirmation
                continue
