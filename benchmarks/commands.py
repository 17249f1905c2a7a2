"""The wall time and peak memory of each command, from a short session to a large study.

STUDY holds real 35-minute sessions, and is left unchanged. The sizes are:
- short: one simulated session with a minute of play, which `toadstool record` makes first;
- long: one real session with play and wristband data;
- many: `--sessions` copies of such sessions, each under an ID of its own.

Each command is a new process, with its files in the system's cache and its bytecode compiled.
Memory is the largest sum over its processes, sampled five times a second. Start-up is set against
`python -c pass`, and the many sessions against the long one.

Commands that decode video or train take minutes per real session, and do each session by itself.
They run on the short session only; `frames`, `importing`, `affect`, `agents` and `blend` time
them at full size. `verify` checks one session, so it has no figure for many.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.studies import as_installed, filled
from benchmarks.usage import Usage

_TOADSTOOL = (sys.executable, str(Path(__file__).parents[1] / "main.py"))
_EXPORT = "export STUDY OUT --include-simulated --format"
_EVERY_SIZE = {
    "sessions": "sessions STUDY",
    "recover": "recover STUDY",
    "signals": "signals STUDY",
    "signals, again": "signals STUDY",
    "report": "report STUDY",
    "report, again": "report STUDY",
    "export toadstool": f"{_EXPORT} toadstool",
    "export bids": f"{_EXPORT} bids",
    "export table": f"{_EXPORT} table",
    "train affect, ZeroR": "train affect STUDY --model zeror --include-simulated",
}
_WITHDRAW = "withdraw STUDY --participant 1001 --yes"


class Runner:
    def __init__(self, scratch: Path) -> None:
        self._out, self._environment = scratch / "out", as_installed(scratch)

    def run(self, *command: str) -> tuple[float, float]:
        """Seconds, and MB."""
        began = time.perf_counter()
        with subprocess.Popen(
            command, env=self._environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        ) as process:
            usage = Usage(process)
            said = process.stderr.read().decode()
        seconds = time.perf_counter() - began
        if process.returncode:
            raise SystemExit(f"{' '.join(command)} failed:\n{said}")
        shutil.rmtree(self._out, ignore_errors=True)
        return seconds, usage.between()[:, 1].max()

    def toadstool(self, line: str, study: Path | None = None) -> tuple[float, float]:
        places = {"STUDY": study, "OUT": self._out}
        if study:
            places["SESSION"] = next(study.glob("participant-*"), None)
        return self.run(*_TOADSTOOL, *(str(places.get(word, word)) for word in line.split()))


def start_up(runner: Runner) -> None:
    bare = min(runner.run(sys.executable, "-c", "pass")[0] for _ in range(5))
    for command in ("", "export", "signals", "train affect", "train agent", "train blend"):
        seconds = min(runner.toadstool(f"{command} --help")[0] for _ in range(4))
        name = f"{command} --help".strip()
        print(f"{name:22}{seconds:7.2f} s, {seconds / bare:.1f}× bare Python's {bare:.3f} s")


def report(name: str, figures: list[tuple[float, float]]) -> None:
    line = f"{name:22}" + "".join(f"{seconds:7.1f} s{mb:6.0f} MB" for seconds, mb in figures)
    if len(figures) == 3:
        (seconds, mb), (many_seconds, many_mb) = figures[1:]
        line += f"{many_seconds / seconds:7.1f}×{many_mb / mb:6.1f}×"
    print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", type=Path, metavar="STUDY")
    parser.add_argument("--sessions", type=int, default=100, help="sessions in the large study")
    parser.add_argument("--play-seconds", type=int, default=60, help="of the short session")
    parser.add_argument("--no-replay", action="store_true", help="do not verify the long session")
    options = parser.parse_args()
    source = options.study.resolve()
    with tempfile.TemporaryDirectory(dir=source.parent) as temporary:
        scratch = Path(temporary)
        runner, short = Runner(scratch), scratch / "short"
        start_up(runner)
        long = filled(source, scratch / "long", 1)
        studies = short, long, filled(source, scratch / "many", options.sessions)
        print(f"\n{'':22}{'short':>18}{'long':>18}{f'{options.sessions} long':>18}   against one")
        record = "record STUDY --participant 1001 --headless --simulate --play-seconds"
        report("record", [runner.toadstool(f"{record} {options.play_seconds}", short)])
        for name, line in _EVERY_SIZE.items():
            report(name, [runner.toadstool(line, each) for each in studies])
        report("export frames", [runner.toadstool(f"{_EXPORT} frames", short)])
        replayed = studies[: 1 if options.no_replay else 2]
        report("verify", [runner.toadstool("verify SESSION", each) for each in replayed])
        report("withdraw", [runner.toadstool(_WITHDRAW, each) for each in studies])


if __name__ == "__main__":
    main()
