"""Telling a JPEG that lacks only its end marker from one that lacks some of its picture.

Given the marker, the decoder fills in whatever is missing and raises nothing. But it skips bytes that come after a
whole picture, and takes them for picture where some is missing, so the two endings agree only on a whole one.
"""

import re

START, END = b"\xff\xd8", b"\xff\xd9"
PADDING = bytes(range(255)) * 16
RESTART = re.compile(rb"\xff[\xd0-\xd7]")
FRAME = re.compile(rb"\xff[\xc0-\xc2]\x00(?:\x0b\x08.{4}\x01|\x11\x08.{4}\x03|\x14\x08.{4}\x04)", re.DOTALL)
SCAN = re.compile(rb"\xff\xda\x00(?:\x08\x01|\x0a\x02|\x0c\x03|\x0e\x04)")
COEFFICIENTS = 64


def trial_endings(content: bytes) -> tuple[bytes, bytes] | None:
    """The marker alone, and after padding. None unless this is a JPEG in which every scan has at least begun."""
    if not content.startswith(START) or not (frames := list(FRAME.finditer(content))):
        return None
    frame = frames[-1]  # Any before it is a thumbnail's.
    final: set[tuple[int, int]] = set()
    for scan in SCAN.finditer(content, frame.end()):
        count = scan[0][-1]
        *selectors, first, last, approximation = content[scan.end() : scan.end() + 2 * count + 3]
        if approximation & 0x0F == 0:
            final |= {(component, index) for component in selectors[::2] for index in range(first, last + 1)}
    if len(final) != COEFFICIENTS * frame[0][-1]:
        return None
    # The file may stop just where a restart marker is due, and the decoder reads no further without that one.
    due = 0xD0 + len(RESTART.findall(content, scan.end())) % 8
    return END, PADDING + bytes([0xFF, due]) + PADDING + END
