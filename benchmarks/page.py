"""From upload to answer through the page's API, beside the same call through MCP, on a small and a large photo.

Each route gets photos that the server has not seen, and loads the picture of what was measured.
"""

import argparse
import io
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import anyio
import httpx2
from PIL import Image
from skimage.data import stereo_motorcycle

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from served import BEARER, TOKEN, connected, settled, spawned

SIZES = {"0.4 MP": (741, 500), "48 MP": (8433, 5690)}
MOTORCYCLE = {"label": "motorcycle", "bbox": [112, 88, 684, 452], "image_size": [741, 500]}


def unseen_photo(size, number):
    buffer = io.BytesIO()
    Image.fromarray(stereo_motorcycle()[0][:, number:]).resize(size).save(buffer, "JPEG", quality=92)
    return buffer.getvalue()


async def through_the_page(http, content):
    """The requests that the page makes. Gives the time at which the photo could be shown."""

    async def call(name, **arguments):
        result = (await http.post("/api/call", json={"name": name, "arguments": arguments})).json()
        return await call("get_result", job_id=result["job_id"]) if result["status"] == "running" else result

    name = (await http.put("/photos/photo.jpg", content=content)).json()["name"]
    photo = (await http.get(f"/api/photos/{name}")).json()
    (await http.get(f"/api/photos/{name}/preview")).raise_for_status()
    shown = time.perf_counter()
    result = await call("measure", image=photo["image"], **MOTORCYCLE)
    assert result["status"] == "done", result
    (await http.get(f"/pictures/{result['pictures'][0].rpartition('/')[2]}")).raise_for_status()
    return shown


async def compare(url, folder, repeats):
    async with (
        httpx2.AsyncClient(base_url=url, headers=BEARER, timeout=300, trust_env=False) as http,
        connected(url) as client,
    ):
        await through_the_page(http, unseen_photo(SIZES["0.4 MP"], 0))  # Loads the networks.
        for name, size in SIZES.items():
            times = []
            for number in range(1, 2 * repeats, 2):
                content = unseen_photo(size, number)
                (path := folder / f"{name} {number}.jpg").write_bytes(unseen_photo(size, number + 1))
                start = time.perf_counter()
                shown = await through_the_page(http, content)
                middle = time.perf_counter()
                result = await settled(client, "measure", image=str(path), **MOTORCYCLE)
                assert result["status"] == "done", result
                times.append((shown - start, middle - start, time.perf_counter() - middle))
            shown, page, mcp = map(statistics.median, zip(*times, strict=True))
            print(
                f"{name} ({len(content) / 10**6:.1f} MB): the page shows it in {shown:.2f} s and answers in "
                f"{page:.2f} s, {page / mcp:.2f}x the time of MCP on a file that is there already ({mcp:.2f} s)"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"TVP_HOME": f"{folder}/home", "TVP_TOKEN": TOKEN}
        with spawned(environment, "serve", "--http", "--root", folder, program=["-m", "tvp_mcp"]) as (_, url, _):
            anyio.run(compare, url, Path(folder), repeats)
