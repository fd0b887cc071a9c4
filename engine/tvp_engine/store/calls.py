"""The log of model calls. A call with no reply yet is a parked relay request."""

import json
import secrets
import time

from tvp_engine.store.database import Row, Store
from tvp_engine.store.jobs import EVOLVE
from tvp_engine.values.prompt import Completion
from tvp_gpu_tools.contract.errors import UserError


class Calls:
    def __init__(self, store: Store) -> None:
        self._store = store

    def open(self, job_id: str, step: str, role: str, model: str, prompt: str, reply_schema: str, context: Row) -> str:
        call_id = f"r{secrets.token_hex(5)}"
        self._store.insert(
            "calls",
            id=call_id,
            job_id=job_id,
            step=step,
            role=role,
            model=model,
            prompt=prompt,
            reply_schema=reply_schema,
            reply_context=json.dumps(context),
            created=time.time(),
        )
        return call_id

    def answer(self, call_id: str, completion: Completion) -> None:
        """The first reply wins."""
        self._store.change(
            "UPDATE calls SET reply = ?, input_tokens = ?, cached_tokens = ?, output_tokens = ?, answered = ? "
            "WHERE id = ? AND reply IS NULL",
            completion.text,
            completion.input_tokens,
            completion.cached_tokens,
            completion.output_tokens,
            time.time(),
            call_id,
        )

    def hand_over(self, call_id: str, reader: str, request: str, tokens: int) -> None:
        update = "UPDATE calls SET reader = ?, request = ?, sent_tokens = ? WHERE id = ?"
        self._store.change(update, reader, request, tokens, call_id)

    def count_reply(self, call_id: str, tokens: int) -> None:
        """Of the relay, whether or not it is accepted."""
        self._store.change(
            "UPDATE calls SET replied_tokens = replied_tokens + ? WHERE id = ? AND reply IS NULL", tokens, call_id
        )

    def read_by(self, reader: str) -> list[Row]:
        """Oldest first."""
        return self._store.rows("SELECT * FROM calls WHERE reader = ? AND request NOT NULL ORDER BY created", reader)

    def reader_of(self, job_id: str) -> str | None:
        row = self._store.row("SELECT reader FROM calls WHERE job_id = ? AND reader NOT NULL", job_id)
        return row["reader"] if row else None

    def get(self, call_id: str) -> Row | None:
        return self._store.row("SELECT * FROM calls WHERE id = ?", call_id)

    def at_step(self, job_id: str, step: str) -> Row | None:
        return self._store.row("SELECT id, reply FROM calls WHERE job_id = ? AND step = ?", job_id, step)

    def today(self, tool: str) -> int:
        """Calls to providers that a tool's jobs have made in the last 24 hours, in any process."""
        (row,) = self._store.rows(
            "SELECT count(*) AS total FROM calls JOIN jobs ON jobs.id = job_id "
            "WHERE tool = ? AND model != 'relay' AND created > ?",
            tool,
            time.time() - 24 * 3600,
        )
        return int(row["total"])

    def refuse_over_learning_cap(self, more: int, cap: int) -> None:
        if self.today(EVOLVE) + more > cap:
            raise UserError(
                "limit", f"Learning has used its {cap} model calls for today; wait, or raise TVP_DAILY_LEARNING_CALLS."
            )

    def usage(self, job_id: str) -> dict[str, int]:
        """Tokens are left out where nobody counted them, as on the relay."""
        (row,) = self._store.rows(
            "SELECT count(*) AS model_calls, sum(input_tokens) AS input_tokens, sum(cached_tokens) AS cached_tokens, "
            "sum(output_tokens) AS output_tokens FROM calls WHERE job_id = ?",
            job_id,
        )
        return {name: value for name, value in row.items() if value is not None}
