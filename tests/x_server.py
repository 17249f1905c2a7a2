"""A virtual X display, for what must be drawn in a real window."""

import subprocess
from contextlib import contextmanager


@contextmanager
def x_server():
    """Run Xvfb at 1366×768, and yield its process and the value for DISPLAY."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1366x768x24", "-nolisten", "tcp"]
    with subprocess.Popen([*command, "-noreset"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()
