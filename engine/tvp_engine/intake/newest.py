"""The result of `find_photos`."""

from datetime import datetime

import numpy as np
from PIL import Image

from tvp_engine.intake.folders import Folders, Found
from tvp_engine.store.jobs import Jobs
from tvp_engine.values.outcome import Result
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.photos.photo import Photo, jpeg
from tvp_gpu_tools.scene.scene_cache import SceneCache

MOST_LISTED = 12
MOST_THUMBNAILS = 4
THUMBNAIL_PX = 256


def newest_photos(folders: Folders, scenes: SceneCache, jobs: Jobs, name: str) -> Result:
    """Putting a photo in the inbox is consent to its being seen. Those elsewhere are only named."""
    found: list[Found] = []
    looked, unread = [], []
    for folder in folders.searched():
        try:
            found += [each for each in folders.photos_in(folder) if name.casefold() in each.path.name.casefold()]
            looked.append(str(folder))
        except OSError as error:
            unread.append(f"{folder} ({error.strerror})")
    listed = sorted(found, key=lambda each: (each.arrived, each.path), reverse=True)[:MOST_LISTED]
    answer: list[Result] = []
    pictures: list[str] = []
    for each in listed:
        entry: Result = {"path": str(each.path), "saved": f"{datetime.fromtimestamp(each.arrived):%Y-%m-%d %H:%M}"}
        if each.path.parent == folders.inbox and len(pictures) < MOST_THUMBNAILS:
            try:
                pictures += _thumbnail(scenes.photo(str(each.path)), jobs)
                entry["picture"] = len(pictures)
            except UserError as error:
                entry["problem"] = error.message
        answer.append(entry)
    where = ", ".join(looked) + (f", and could not read {', '.join(unread)}" if unread else "")
    summary = (
        f"Here are the newest {len(listed)} of {len(found)} photos in {where}."
        if found
        else f"Found no photo in {where}; ask the person to {folders.how_to_add}, or for its path."
    )
    return {"status": "done", "answer": answer, "summary": summary, "looked_in": looked, "pictures": pictures}


def _thumbnail(photo: Photo, jobs: Jobs) -> list[str]:
    small = Image.fromarray(photo.pixels)
    small.thumbnail((THUMBNAIL_PX, THUMBNAIL_PX))
    return jobs.save_pictures(photo.digest, (jpeg(np.asarray(small)),))
