"""What has been tried already, so that no model is asked the same thing twice."""

import json
import time
from typing import Literal, TypedDict

from tvp_engine.store.database import Store

StepOutcome = Literal["learned", "reused", "merged", "declined", "rejected"]


class Verdict(TypedDict):
    """How a step of learning ended."""

    outcome: StepOutcome
    reason: str
    earlier_faults: list[str]


class Verdicts:
    def __init__(self, store: Store) -> None:
        self._store = store

    def record(self, job_id: str, cluster: list[int], pair: list[str], verdict: Verdict) -> None:
        row = {"cluster": json.dumps(cluster), "pair": " ".join(sorted(pair)), "verdict": json.dumps(verdict)}
        self._store.insert("verdicts", job_id=job_id, created=time.time(), **row)

    def of_job(self, job_id: str) -> Verdict | None:
        row = self._store.row("SELECT verdict FROM verdicts WHERE job_id = ?", job_id)
        return json.loads(row["verdict"]) if row else None

    def all(self) -> list[Verdict]:
        return [json.loads(row["verdict"]) for row in self._store.rows("SELECT verdict FROM verdicts ORDER BY rowid")]

    def forget_reasons(self, job_ids: list[str], digest: str) -> None:
        """Of these jobs, and of the clusters that hold an example of this photo. A model's reason may quote them."""
        self._store.change(
            "UPDATE verdicts SET verdict = json_set(verdict, '$.reason', 'forgotten', '$.earlier_faults', json('[]')) "
            "WHERE job_id IN (SELECT value FROM json_each(?)) OR EXISTS "
            "(SELECT 1 FROM json_each(cluster) WHERE value IN (SELECT id FROM examples WHERE photo = ?))",
            json.dumps(job_ids),
            digest,
        )

    def is_new_or_doubled(self, cluster: list[int]) -> bool:
        """Whether, beside each one that was judged before, a cluster is half new or leaves out a quarter of it."""
        earlier = (
            json.loads(row["cluster"]) for row in self._store.rows("SELECT cluster FROM verdicts WHERE pair = ''")
        )
        shared = ((len(set(cluster) & set(ids)), len(ids)) for ids in earlier)
        return all(2 * common <= len(cluster) or 4 * common <= 3 * judged for common, judged in shared)

    def is_new_pair(self, pair: tuple[str, str]) -> bool:
        return not self._store.row("SELECT 1 FROM verdicts WHERE pair = ?", " ".join(sorted(pair)))

    def is_due(self, kind: str, interval: int) -> bool:
        """Whether `interval` examples or tools have been added since a search of this kind last found nothing."""
        done = self._store.row("SELECT additions FROM searches WHERE kind = ?", kind)
        return self.additions() - (done["additions"] if done else 0) >= interval

    def mark_done(self, kind: str, additions: int) -> None:
        self._store.change("INSERT OR REPLACE INTO searches VALUES (?, ?)", kind, additions)

    def additions(self) -> int:
        (row,) = self._store.rows("SELECT coalesce(max(id), 0) + (SELECT count(*) FROM tools) AS total FROM examples")
        return int(row["total"])
