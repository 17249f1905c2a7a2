"""The `toadstool` command. Each command loads what it needs only when it runs."""

import io
import os
import pkgutil
import sys

from app.cli.arguments import parse

_ENCODING = "utf-8" if os.name == "nt" else None  # there, pipes and files would get a code page


def main(arguments: list[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a console may lack an ID's or a name's letters
            errors = "replace" if stream is sys.stdin else "backslashreplace"
            stream.reconfigure(encoding=_ENCODING, errors=errors)
    os.environ["PYTHONSAFEPATH"] = "1"  # or child processes import from the working directory
    options = parse(sys.argv[1:] if arguments is None else arguments)
    from acquisition.error_log import explain_and_log, start_error_log  # not needed for --help
    from acquisition.storage.leftovers import remove_leftovers

    start_error_log()
    remove_leftovers()
    try:
        return int(pkgutil.resolve_name(f"app.cli.{options.run}")(options) or 0)
    except KeyboardInterrupt:
        print("Cancelled.", file=sys.stderr)
        return 130
    except Exception as error:
        print(f"toadstool: {explain_and_log(error)}", file=sys.stderr)
        return 1
