"""Notes, warnings and progress. Any layer may emit them, and a listener decides what shows.

A message also goes to every recording that is open in its thread, from which a report takes it.
"""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

from isoclass.errors import IsoclassWarning
from isoclass.records import record

T = TypeVar("T")

_FILE_NAME = re.compile(r"\S*[/_.\d]\S*")  # or any other word with a number in it


class Message(NamedTuple):
    """A note says what was assumed. A warning says what only the user can judge."""

    text: str
    is_warning: bool = False

    def __str__(self) -> str:
        if self.is_warning:
            return f"warning: {self.text}"
        return self.text


class Listener:
    """Shows messages to a Python program. The command line puts its console in this one's place."""

    def show(self, message: Message) -> None:
        """Pass a warning on to the warnings module. Notes are left to the report."""
        if message.is_warning:
            warnings.warn(message.text, IsoclassWarning, stacklevel=2)

    def progress(self, title: str, total: int) -> AbstractContextManager[Callable[[], None]]:
        """Return a context that gives a function to call after each of `total` steps."""
        return nullcontext(lambda: None)


@record
class _Recordings:
    """The lists that collect a thread's messages, the outermost first."""

    lists: tuple[list[Message], ...] = ()
    is_live: bool = True  # whether messages and progress are shown as well


_listener = Listener()
_recordings: ContextVar[_Recordings | None] = ContextVar("recordings", default=None)


def listen(listener: Listener) -> None:
    """Send all messages and progress to this listener from now on."""
    global _listener
    _listener = listener


@contextmanager
def recording(live: bool = True) -> Iterator[list[Message]]:
    """Collect this thread's messages. Unless `live`, they are not shown, and reach no outer recording."""
    messages: list[Message] = []
    if live:
        outer = _current()
    else:
        outer = _Recordings(is_live=False)
    token = _recordings.set(_Recordings((*outer.lists, messages), outer.is_live))
    try:
        yield messages
    finally:
        _recordings.reset(token)


def note(text: str) -> None:
    """Say what was assumed."""
    _emit(Message(text))


def warn(text: str) -> None:
    """Say what the user should look into."""
    _emit(Message(text, is_warning=True))


def sum_up(by_scene: Sequence[Sequence[Message]]) -> None:
    """Give the messages of many scenes. Those that differ only in their names of files are given once, with a count."""
    alike: dict[str, list[Message]] = {}
    for messages in by_scene:
        for message in messages:
            alike.setdefault(_FILE_NAME.sub("", message.text), []).append(message)
    for first, *others in alike.values():
        if others:
            first = first._replace(text=f"{first.text} (and so for {len(others)} more)")
        _emit(first)


def show(message: Message) -> None:
    """Show a message that has no place in a report."""
    _listener.show(message)


def track(items: Iterable[T], title: str, total: int) -> Iterator[T]:
    """Yield the items, and show the progress through them."""
    listener = _listener
    if not _current().is_live:
        listener = Listener()  # This one shows no progress.
    with listener.progress(title, total) as advance:
        for item in items:
            yield item
            advance()


def _current() -> _Recordings:
    return _recordings.get() or _Recordings()


def _emit(message: Message) -> None:
    """Record and show a message, unless it has been given before."""
    current = _current()
    is_new = not any(message in messages for messages in current.lists)
    for messages in current.lists:
        if message not in messages:
            messages.append(message)
    if is_new and current.is_live:
        show(message)
