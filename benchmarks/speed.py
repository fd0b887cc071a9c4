"""`distance` between two objects, through MCP and the command line, on a small and a large photo.

The baseline is the same call in the same run with the networks in float32.
"""

import json
import os
import subprocess
import sys
import tempfile
import time

import anyio
from mcp import Client, StdioServerParameters
from PIL import Image
from skimage.data import stereo_motorcycle

OBJECTS = {"a": "motorcycle", "b": {"label": "bench", "bbox": [40, 105, 285, 310]}, "image_size": [741, 500]}
PROGRAM = "m = measure(image, 'motorcycle')\nfinal_result = m['height_m'] / m['length_m']"


async def over_mcp(environment, photos):
    async def timed(tool, **arguments):
        start = time.perf_counter()
        result = (await client.call_tool(tool, arguments)).structured_content
        while result["status"] == "running":
            result = (await client.call_tool("get_result", {"job_id": result["job_id"]})).structured_content
        assert result["status"] == "done", result
        return time.perf_counter() - start

    server = StdioServerParameters(command=sys.executable, args=["-m", "tvp_mcp", "serve"], env=environment)
    async with Client(server) as client:
        times = {"first call, loading the networks": await timed("distance", image=photos["warm-up"], **OBJECTS)}
        for name in list(photos)[1:]:
            times[f"{name}, new"] = await timed("distance", image=photos[name], **OBJECTS)
            times[f"{name}, again"] = await timed("distance", image=photos[name], **OBJECTS)
            times[f"{name}, a program with its interval"] = await timed(
                "run_program", image=photos[name], program=PROGRAM
            )
    return times


def from_a_shell(environment, photo):
    start = time.perf_counter()
    words = ["-m", "tvp_mcp", "call", "distance", photo, "a=motorcycle"]
    words += [f"{name}={json.dumps(OBJECTS[name])}" for name in ("b", "image_size")]
    subprocess.run([sys.executable, *words], env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    left, right = map(Image.fromarray, stereo_motorcycle()[:2])
    with tempfile.TemporaryDirectory() as folder:
        pictures = {"warm-up": right, "0.4 MP": left, "48 MP": left.resize((8433, 5690))}
        photos = {name: f"{folder}/{name}.jpg" for name in pictures}
        for name, picture in pictures.items():
            picture.save(photos[name], quality=92)
        results = {}
        for precision in ("float32", "auto"):
            environment = os.environ | {"TVP_HOME": f"{folder}/{precision}", "TVP_PRECISION": precision}
            results[precision] = anyio.run(over_mcp, environment, photos)
            for name in list(photos)[1:]:
                results[precision][f"{name}, again from the command line"] = from_a_shell(environment, photos[name])
    for name, seconds in results["auto"].items():
        baseline = results["float32"].get(f"{name.partition(',')[0]}, new") or results["float32"][name]
        print(
            f"{name}: {seconds:.2f} s, {baseline / seconds:.1f}x the speed of a float32 first look ({baseline:.2f} s)"
        )
