"""Runs Renode with our models, and talks to its monitor over standard input. It opens no socket."""

import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread

from filelock import FileLock

from tinybearing.boards import DEFAULT_BOARD, load_board
from tinybearing.toolchain import find_renode, firmware_dir
from tinybearing_compiler import toolchain
from tinybearing_compiler.errors import JobError
from tinybearing_host.renode_platform import platform_description

# Chosen round figures. The first answer waits for the models to compile, which is slow on a busy computer.
ANSWER_TIMEOUT_S = 180
QUIT_TIMEOUT_S = 10

_CONFIG = "[general]\ncompiler-cache-enabled = True\nuse-synchronous-logging = True\n"
# The monitor marks no end to its answer, so each request ends with an unknown command, which it names.
_END_OF_ANSWER = "EndOfAnswer"
_PROMPT = re.compile(r"\((monitor|board)\) ")
_FAILURE = re.compile(
    r"There was an error|Errors during compilation|No such command|Could not|Bad parameters|does not provide"
    r"|following methods are available|Fatal error"
)
_LOGGED_ERROR = re.compile(r"\[(?:ERROR|WARNING)\] (.*)")


class Renode:
    """Files reach it only through `folder`, under names of ours, so no path ever needs quoting."""

    def __init__(self, process: "subprocess.Popen[str]", folder: Path) -> None:
        self.folder = folder
        self._process = process
        self._lines: SimpleQueue[str | None] = SimpleQueue()
        Thread(target=self._read_lines, daemon=True).start()

    def run(self, *commands: str) -> str:
        """Runs monitor commands in order, and returns what they printed."""
        assert self._process.stdin is not None
        with suppress(BrokenPipeError):  # What it printed before it ended, read below, says more.
            print(*commands, _END_OF_ANSWER, sep="\n", file=self._process.stdin, flush=True)
        answer: list[str] = []
        while (line := self._next_line()) != f"No such command or device: {_END_OF_ANSWER}":
            if line is None:
                output = " ".join(line for line in answer if not line.startswith("at "))  # No stack trace.
                raise JobError(f"Renode stopped: {output or 'it printed nothing'}")
            if line and not _PROMPT.match(line):
                answer.append(line)
        if any(map(_FAILURE.search, answer)):
            raise JobError(f"Renode refused a command: {' '.join(answer)}")
        return "\n".join(answer)

    def wait(self) -> None:
        """Returns only if Renode ends by itself."""
        self._process.wait()

    def logged_errors(self) -> list[str]:
        """What the firmware has done so far that would not work on the real chip."""
        return _LOGGED_ERROR.findall((self.folder / "log").read_text(encoding="utf-8", errors="replace"))

    def _next_line(self) -> str | None:
        try:
            return self._lines.get(timeout=ANSWER_TIMEOUT_S)
        except Empty:
            raise JobError(f"Renode did not answer within {ANSWER_TIMEOUT_S} s") from None

    def _read_lines(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as output:
            for line in output:
                self._lines.put(line.strip())
        self._lines.put(None)


@contextmanager
def start_renode(folder: Path, shared_descriptor: int, board: str = DEFAULT_BOARD) -> Iterator[Renode]:
    """Yields it paused, with the board built. It ends when its input closes, so it cannot outlive us."""
    if ";" in str(folder):
        raise JobError(
            f"Renode cannot run in a folder with ; in its name: set TMPDIR away from {folder.parent}"
        )
    (folder / "board.repl").write_text(platform_description(load_board(board)), "utf-8")
    (folder / "models.cs").write_text(_joined_models(), "utf-8")
    (folder / "config").write_text(_CONFIG)
    program, environment = find_renode()
    home = toolchain.cache_dir() / "renode-home"
    home.mkdir(exist_ok=True)
    environment |= {
        "TINYBEARING_WORK_FOLDER": str(folder),
        "TMPDIR": str(folder),
        "XDG_CONFIG_HOME": str(home),
        "DOTNET_EnableDiagnostics": "0",  # Else .NET listens on a local socket.
        "DOTNET_TieredPGO": "0",  # Profiling its own code costs more than it wins in a short run.
    }
    process = subprocess.Popen(
        [program, "--disable-gui", "--console", "--plain", "--hide-log", "--config", "config"],
        cwd=folder,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        pass_fds=[shared_descriptor],
        start_new_session=True,  # Ctrl-C is ours to handle.
    )
    try:
        renode = Renode(process, folder)
        with FileLock(home / "models.lock"):  # Its cache of compiled models is not safe to share.
            renode.run("include @models.cs")
        renode.run(
            "emulation EnterWorkFolder",
            'mach create "board"',
            "machine LoadPlatformDescription @board.repl",
            "logFile @log true",
        )
        yield renode
    finally:
        _stop(process)


def _joined_models() -> str:
    """Renode compiles each file apart, which takes seconds, so the models are joined into one."""
    sources = firmware_dir() / "renode"
    lines = [line for path in sorted(sources.glob("*.cs")) for line in path.read_text("utf-8").splitlines()]
    imports = sorted({line for line in lines if line.startswith("using ")})
    return "\n".join(imports + [line for line in lines if line not in imports])


def _stop(process: "subprocess.Popen[str]") -> None:
    assert process.stdin is not None
    try:
        with suppress(BrokenPipeError):
            process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(QUIT_TIMEOUT_S)
    finally:
        process.kill()
        process.wait()
