"""Text that users hand us, as their editors, shells and spreadsheets save it."""

import io

from tvp_gpu_tools.contract.errors import UserError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""Given every encoding to choose from, the detector takes a short Western text for a Baltic or Japanese one."""


def decoded(content: bytes, name: str) -> str:
    """With any line ending as a newline."""
    from charset_normalizer import from_bytes  # Most commands read no text.

    if (text := from_bytes(content, cp_isolation=ENCODINGS).best()) is None:
        raise UserError("bad_input", f"{name} is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8.")
    return io.StringIO(str(text), newline=None).read()
