"""activity.db: what is going on, kept apart so that a frozen library is never written to."""

from pathlib import Path

from tvp_engine.store import migrations
from tvp_engine.store.calls import Calls
from tvp_engine.store.database import Store
from tvp_engine.store.jobs import Jobs
from tvp_engine.store.measurements import Measurements
from tvp_engine.store.photos import Photos


class ActivityStore(Store):
    def __init__(self, home: Path) -> None:
        super().__init__(home / "activity.db", migrations.activity)
        self.jobs, self.calls, self.photos = Jobs(self), Calls(self), Photos(self)
        self.measurements = Measurements(self)
