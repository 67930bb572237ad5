"""What the tests do in one way on POSIX systems and in another on Windows."""

import ctypes
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

IS_WINDOWS = sys.platform == "win32"
IS_WINE = IS_WINDOWS and hasattr(ctypes.cdll.ntdll, "wine_get_version")
# Each way to stop a run that lets it clean up, with the status that follows.
if IS_WINDOWS:
    INTERRUPTS = {"CTRL_C_EVENT": 130, "CTRL_BREAK_EVENT": 149}
else:
    INTERRUPTS = {"SIGINT": 130, "SIGTERM": 143, "SIGHUP": 129}
CTRL_C = next(iter(INTERRUPTS))
# A process with a console of its own can be interrupted apart from the tests.
OWN_CONSOLE = {"creationflags": subprocess.CREATE_NO_WINDOW} if IS_WINDOWS else {}
CONSOLE_TOOL = [sys.executable, str(Path(__file__).with_name("windows_console.py"))]
SMALL_PARENT = """if True:
    import resource, subprocess, sys
    subprocess.run(sys.argv[1:], check=True)
    print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def _worker(process):
    """The process that does a command's work. On Windows, isoclass.exe only starts it, and a console's host too."""
    parent = psutil.Process(process.pid)
    if not IS_WINDOWS:
        return parent
    return max([parent, *parent.children(recursive=True)], key=lambda member: member.memory_info().rss)


def hold_still(process):
    process.worker = _worker(process)
    process.worker.suspend()


def let_go(process):
    process.worker.resume()


def kill(process):
    _worker(process).kill()


def interrupt(process, name=CTRL_C):
    """Send one of INTERRUPTS to a process that was started with OWN_CONSOLE."""
    number = getattr(signal, name)
    if IS_WINDOWS:
        subprocess.run([*CONSOLE_TOOL, "press", str(int(number)), str(process.pid)], check=True)
    else:
        process.send_signal(number)


def wait_for_sweeper():
    """On Windows, the draft of an interrupted run goes just after the run has ended."""
    deadline = time.monotonic() + 20
    while IS_WINDOWS and any(Path().glob(".isoclass-*")) and time.monotonic() < deadline:
        time.sleep(0.05)


def peak_bytes(command):
    """The most memory that a command holds."""
    if not IS_WINDOWS:  # A child starts with its parent's peak, so the parent must be small.
        return int(subprocess.check_output([sys.executable, "-c", SMALL_PARENT, *command])) * 1024
    process = subprocess.Popen(command)
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, _worker(process).memory_info().peak_wset)
        time.sleep(0.02)
    assert process.returncode == 0 and peak
    return peak


@contextmanager
def few_open_files():
    """Lower the limit on open files. On Windows, the C library's is low already."""
    if IS_WINDOWS:
        yield
        return
    import resource

    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


def shown_on_a_terminal(command, environment, status=0):
    """What a command writes when its standard error is a terminal."""
    if IS_WINDOWS:
        done = subprocess.run([*CONSOLE_TOOL, "watch", *command], env=environment, capture_output=True, **OWN_CONSOLE)
        assert done.returncode == status, done
        return done.stdout.decode()
    leader, follower = os.openpty()
    process = subprocess.Popen(command, stderr=follower, env=environment)
    os.close(follower)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(leader, 4096):
            shown += chunk
    assert process.wait() == status
    return shown.decode()


def typed_words(line):
    """Split a command as the system's shell would."""
    if IS_WINDOWS:
        return [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', line)]
    return shlex.split(line)


def link_folder(folder, name):
    """Make a folder's files appear under another name. On Windows, links need a privilege."""
    if IS_WINDOWS:
        shutil.copytree(folder, name)
    else:
        Path(name).symlink_to(folder)
