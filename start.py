"""Set pagegloss up in .venv, then run it. Needs only the standard library.

python start.py            open the study desk in a browser
python start.py test       run the tests
python start.py ARGS...    run: pagegloss ARGS...
"""

from __future__ import annotations

import hashlib
import os
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
ENGINE = "llama-cpp-python"

COMPILING = f"""\
Installing {ENGINE}, the embedded engine. It compiles llama.cpp for this machine, once:
about 7 minutes on two cores, 2 on eight. Little is printed meanwhile."""
NOT_BUILT = """\
{engine} could not be built (it needs a C++ compiler), so the embedded engine is unavailable.
Servers such as llama-server and Ollama work without it: see docs/servers.md.
For the embedded engine, either install a compiler and delete {stamp},
or install a prebuilt wheel (CPU, CUDA for NVIDIA cards, or Metal for Apple silicon) with
    "{python}" -m pip install "{requirement}" --extra-index-url INDEX
where INDEX is the address for your kind of wheel, which docs/models.md helps you find."""


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def pip_install(*arguments: str) -> bool:
    command = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *arguments]
    return subprocess.run(command, stdout=sys.stderr, check=False).returncode == 0


class Stamp:
    """Remembers what a step last installed, so that it runs again only when that has changed."""

    def __init__(self, step: str, *inputs: str) -> None:
        self.path = VENV / f"{step}.stamp"
        self._digest = hashlib.sha256(repr(inputs).encode()).hexdigest().encode()

    def stale(self) -> bool:
        return not self.path.exists() or self.path.read_bytes() != self._digest

    def renew(self) -> None:
        self.path.write_bytes(self._digest)


def make_venv() -> None:
    stamp = Stamp("venv")
    if PYTHON.exists() and not stamp.stale():
        return
    say(f"Making {VENV}")
    # A link to an interpreter that has since been removed cannot be mended in place.
    clear = ["--clear"] if PYTHON.is_symlink() and not PYTHON.exists() else []
    if subprocess.run([sys.executable, "-m", "venv", *clear, str(VENV)], check=False).returncode:
        sys.exit("Could not make .venv. On Debian and Ubuntu, first run: sudo apt install python3-venv")
    stamp.renew()


def install(step: str, arguments: list[str], *inputs: str) -> None:
    stamp = Stamp(step, *arguments, *inputs)
    if stamp.stale():
        say(f"Installing {step}...")
        if not pip_install(*arguments):
            sys.exit(
                f"Could not install {step}. Check the network and pip's message above, then run this again."
            )
        stamp.renew()


def install_engine(requirement: str) -> None:
    """A failure is not fatal, and is not tried again at every start."""
    stamp = Stamp("engine", requirement)
    if stamp.stale():
        say(COMPILING)
        if not pip_install(requirement):
            say(NOT_BUILT.format(engine=ENGINE, stamp=stamp.path, python=PYTHON, requirement=requirement))
        stamp.renew()


def set_up(for_tests: bool) -> None:
    import tomllib

    lines = (ROOT / "requirements.txt").read_text(encoding="utf-8-sig").splitlines()
    requirements = list(filter(None, (line.partition("#")[0].strip() for line in lines)))
    project = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    make_venv()
    install("dependencies", [each for each in requirements if not each.startswith(ENGINE)])
    for requirement in requirements:
        if requirement.startswith(ENGINE):
            install_engine(requirement)
    if for_tests:
        install("test tools", tomllib.loads(project)["project"]["optional-dependencies"]["test"])
    # Last, or pip would report the engine as missing while it installs the rest.
    install("pagegloss", ["--no-deps", "--editable", str(ROOT)], project, *requirements)


def hand_over(command: list[str]) -> None:
    if os.name != "nt":
        os.execv(command[0], command)
    child = subprocess.Popen(command)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the child, which stops in good order
    sys.exit(child.wait())


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - this file is run by whichever Python the user has
        sys.exit(f"pagegloss needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    testing = arguments[:1] == ["test"]
    set_up(testing)
    if testing:
        os.chdir(ROOT)
        hand_over([str(PYTHON), "-m", "pytest", *arguments[1:]])
    # -P: a file in the user's folder, such as random.py, must not stand in for a library.
    hand_over([str(PYTHON), "-P", "-m", "pagegloss", *arguments])


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
