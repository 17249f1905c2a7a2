"""The one clock that stamps every arrival."""

import time

now = time.monotonic
"""Seconds on the host clock: monotonic, and the same in every process on this computer.

The session clock is the host clock less the session's origin.
"""
