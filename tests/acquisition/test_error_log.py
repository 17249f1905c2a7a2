import logging
import re
import subprocess
import sys

from acquisition import error_log

FAILING_PROGRAM = """
import logging, sys, threading, warnings
from acquisition.error_log import start_error_log

start_error_log()
for attempt in range(100):
    try:
        raise KeyError(f"caught {sys.argv[1]}")
    except KeyError:
        logging.getLogger("driver").exception("It failed")
warnings.warn(f"warned {sys.argv[1]}")
threading.Thread(target=int, args=[f"thread {sys.argv[1]}"]).start()
"""


def test_several_processes_log_each_failure_once_and_print_nothing(private_home):
    programs = [
        subprocess.Popen([sys.executable, "-c", FAILING_PROGRAM, name], stderr=subprocess.PIPE)
        for name in "ab"
    ]
    assert [program.communicate()[1] for program in programs] == [b"", b""]
    log = (private_home / "error.log").read_text()
    assert sorted(re.findall(r"(?:caught|warned|thread) [ab]\b", log)) == [
        f"{kind} {name}" for kind in ("caught", "thread", "warned") for name in "ab"
    ]
    assert log.count("Traceback") == 4


def test_the_log_stays_small_and_keeps_the_latest(private_home):
    error_log.start_error_log()
    for line in range(50):
        text = "x" * error_log.MAX_BYTES + f" number {line}"
        logging.root.handle(logging.LogRecord("big", logging.ERROR, "", line, text, (), None))
    logs = list(private_home.glob("error*.log"))
    assert sum(log.stat().st_size for log in logs) < 2.2 * error_log.MAX_BYTES
    assert any("number 49" in log.read_text() for log in logs)
