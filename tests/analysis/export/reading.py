"""Reading exports as others would."""

import gzip
import json
import os
import shutil
import subprocess
import sysconfig

import pytest


def names(folder):
    return [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]


def readable(folder):
    """All the text in an export."""
    plain = ("", ".csv", ".tsv", ".json", ".txt")
    files = [path for path in folder.rglob("*") if path.is_file() and path.suffix in plain]
    packed = [gzip.decompress(path.read_bytes()) for path in folder.rglob("*.gz")]
    return b"\n".join([path.read_bytes() for path in files] + packed).decode()


def validated(folder):
    """The official BIDS validator's summary, if it finds no error."""
    validator = shutil.which("bids-validator-deno", path=sysconfig.get_path("scripts"))
    if not validator:
        pytest.skip("The BIDS validator is absent")
    ran = subprocess.run(
        [validator, "--format", "json", "--max-rows", "-1", folder],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"DENO_NO_UPDATE_CHECK": "1"},
    )
    report = json.loads(ran.stdout)
    assert [issue for issue in report["issues"]["issues"] if issue["severity"] == "error"] == []
    assert ran.returncode == 0
    return report["summary"]
