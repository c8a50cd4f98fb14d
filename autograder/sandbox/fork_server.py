"""The fork server: it imports the libraries once, then forks a confined worker for each job.

Jobs go directly to the workers, so the server never holds a solution, a key or a submission.
"""

import gc
import json
import os
import signal
import socket
import sys
import traceback

from autograder.sandbox.confinement import prepare_confinement
from autograder.sandbox.worker import Worker


def main() -> None:
    """Fork a worker for each descriptor received on the socket `sys.argv[1]`, and reply its pid."""
    control = socket.socket(fileno=int(sys.argv[1]))
    gc.disable()
    worker = Worker(*json.loads(sys.stdin.readline()))
    confine_process = prepare_confinement()
    gc.freeze()  # a collection in a child would copy every page that it visits
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        while descriptors := socket.recv_fds(control, 1, 1)[1]:
            channel = descriptors[0]
            if pid := os.fork():
                os.close(channel)
                control.send(pid.to_bytes(4))
                continue
            try:
                control.close()
                jobs, replies = os.fdopen(channel, "rb"), os.fdopen(os.dup(channel), "wb")
                worker.run_job(jobs, replies, confine_process)
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(0)
    finally:
        os.killpg(0, signal.SIGKILL)  # the grader has exited, so no worker may remain
