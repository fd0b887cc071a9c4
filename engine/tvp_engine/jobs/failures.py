"""Any failure as one that a caller can be told of."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from tvp_gpu_tools.contract.errors import UserError

log = logging.getLogger(__name__)


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except OSError as error:
        raise UserError("library_error", f"A file could not be read or written ({error}); check the disk.") from error
    except Exception as error:
        log.exception("A call failed")
        raise UserError("internal", f"tvp-mcp failed ({error!r:.200}); please report it, with the log.") from error
