"""The signals that ask a process to end."""

import signal

ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def note_ending_signals() -> list[int]:
    """From now on they are only added to this list, so that the caller can end in good order."""
    signals: list[int] = []
    for ending in ENDING_SIGNALS:
        signal.signal(ending, lambda number, _: signals.append(number))
    return signals
