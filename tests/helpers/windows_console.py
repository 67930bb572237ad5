"""Act as the user of a console on Windows. This runs as a process of its own, since a process has only one console.

`press EVENT PID` presses Ctrl+C (0) or Ctrl+Break (1) in the console of a process.
`watch COMMAND...` runs a command in this console, set to a code page of DOS, and prints what shows there.
"""

import ctypes
import msvcrt
import os
import subprocess
import sys
import time
from ctypes import byref, wintypes

DOS_CODE_PAGE = 437
SCREEN_CHARACTERS = 4000
kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
handler = ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.DWORD)(lambda event: True)


def press(event, process_id):
    kernel32.FreeConsole()
    assert kernel32.AttachConsole(int(process_id)), ctypes.WinError(ctypes.get_last_error())
    kernel32.SetConsoleCtrlHandler(handler, True)
    assert kernel32.GenerateConsoleCtrlEvent(int(event), 0)
    time.sleep(0.1)  # The event comes to this process too.
    return 0


def watch(*command):
    kernel32.SetConsoleOutputCP(DOS_CODE_PAGE)
    console = os.open("CONOUT$", os.O_RDWR)
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=console)
    screens = []
    while process.poll() is None:  # A progress bar is wiped off again.
        screens.append(screen_text(console))
        time.sleep(0.001)
    screens.append(screen_text(console))
    sys.stdout.buffer.write("\n".join(filter(None, dict.fromkeys(screens))).encode())
    return process.returncode


def screen_text(console):
    """The characters on the screen, in one line."""
    text = ctypes.create_unicode_buffer(SCREEN_CHARACTERS + 1)
    handle = wintypes.HANDLE(msvcrt.get_osfhandle(console))
    top_left = 0
    assert kernel32.ReadConsoleOutputCharacterW(handle, text, SCREEN_CHARACTERS, top_left, byref(wintypes.DWORD()))
    return text.value.strip()


if __name__ == "__main__":
    action = {"press": press, "watch": watch}[sys.argv[1]]
    sys.exit(action(*sys.argv[2:]))
