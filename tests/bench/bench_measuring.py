"""Running and timing programs, and what a line of the table says."""
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Optional, Sequence, TypeVar, Union

Command = Sequence[Union[str, Path]]
Result = TypeVar("Result")

REPOSITORY = Path(__file__).resolve().parents[2]


class BenchError(Exception):
    """A program did not do the work, so its time would mean nothing."""


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise BenchError(complaint)


@dataclass
class Run:
    seconds: float
    output: str
    megabytes: float = 0  # The peak resident size, from run_weighed().


def run(command: Command, status: int = 0) -> Run:
    """The time is the wall clock's, from starting the process to its end."""
    start = time.perf_counter()
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as error:
        raise BenchError(str(error)) from error
    seconds = time.perf_counter() - start
    output, errors = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
    require(done.returncode == status, f"{' '.join(map(str, command))} exited {done.returncode}, not {status}:\n"
                                       f"{errors[-2000:] or output[-2000:]}")
    return Run(seconds, output)


def run_weighed(command: Command, status: int = 0) -> Run:
    """Through GNU time, since a child of this process would count our own memory as its."""
    with tempfile.NamedTemporaryFile("r") as report:
        done = run(["/usr/bin/time", "--quiet", "--format=%M", f"--output={report.name}", *command], status)
        return Run(done.seconds, done.output, int(report.read()) * 1024 / 1e6)


def in_turns(rounds: int, *measures: Callable[[], Result]) -> list[list[Result]]:
    """Each measure's results. They take turns, so that a slow spell of the machine falls on all of them."""
    return [list(results) for results in zip(*([measure() for measure in measures] for _ in range(rounds)))]


def figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def duration(seconds: float) -> str:
    scale, unit = (1.0, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{figure(seconds * scale)} {unit}"


@dataclass
class Line:
    work: str
    ours: str
    peer: str = ""
    ratio: str = ""
    target: str = ""
    met: Optional[bool] = None

    def cells(self) -> tuple[str, ...]:
        result = "" if self.met is None else "met" if self.met else "MISSED"
        return self.work, self.ours, self.peer, self.ratio, self.target, result


def within(work: str, seconds: float, peer: str, peer_seconds: float, most: float) -> Line:
    ratio = seconds / peer_seconds
    return Line(work, duration(seconds), f"{peer}: {duration(peer_seconds)}", f"{figure(ratio)} times as long",
                f"at most {most:g}", ratio <= most)


def faster(work: str, seconds: float, peer: str, peer_seconds: float, least: Optional[float] = None) -> Line:
    ratio = peer_seconds / seconds
    return Line(work, duration(seconds), f"{peer}: {duration(peer_seconds)}", f"{figure(ratio)} times as fast",
                f"at least {least:g}" if least else "", ratio >= least if least else None)
