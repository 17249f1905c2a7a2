"""`toadstool doctor`: is this computer ready for a session?"""

from argparse import Namespace

from app.doctor import examine

_MARKS = {"good": "ok", "warn": "warn", "fail": "FAIL", "unknown": "--"}


def doctor(options: Namespace) -> int:
    """Print each result as it comes. The status is 1 if anything fails."""
    failed = []
    for verdict in examine(options.study):
        print(f"{_MARKS[verdict.level]:<6}{verdict.title:<17}{verdict.message}", flush=True)
        if verdict.remedy:
            print(f"{'':<23}{verdict.remedy}", flush=True)
        if verdict.level == "fail":
            failed.append(verdict.title)
    print(
        f"\nNot ready for a session: {', '.join(failed)}." if failed else "\nReady for a session."
    )
    return bool(failed)
