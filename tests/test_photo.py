import io
import math
import os
import struct
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image

from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.geometry.lines import find_lines
from tvp_gpu_tools.geometry.surfaces import find_patches
from tvp_gpu_tools.networks.adapters.zoedepth import ZOEDEPTH
from tvp_gpu_tools.photos.photo import open_photo
from tvp_gpu_tools.photos.pixels import UNDO as UNDO_TURNS
from tvp_gpu_tools.photos.pixels import upright_srgb
from tvp_gpu_tools.scene.calibration import calibrate

UNDO = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_90",
    7: "TRANSVERSE",
    8: "ROTATE_270",
}


@pytest.mark.parametrize("suffix", ["png", "jpg", "tiff", "webp"])
@pytest.mark.parametrize("orientation", UNDO)
def test_every_orientation_opens_upright(room, tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(room.photo.pixels).transpose(Image.Transpose[UNDO[orientation]]).save(
        tmp_path / f"a.{suffix}", exif=exif
    )
    photo = open_photo(tmp_path / f"a.{suffix}")
    assert photo.size == photo.full_size == (640, 480)
    assert np.abs(photo.pixels - room.photo.pixels.astype(int)).mean() < 2


@pytest.mark.parametrize("mode", ["I;16", "RGBA", "P", "CMYK"])
def test_other_pixel_formats_give_the_plain_picture(room, tmp_path, mode):
    plain = Image.fromarray(room.photo.pixels)
    copy = (
        Image.fromarray(room.photo.pixels[..., 0].astype(np.uint16) * 257)
        if mode == "I;16"
        else plain.convert(mode, palette=Image.Palette.ADAPTIVE)
    )
    copy.save(tmp_path / "a.tiff")
    assert np.abs(open_photo(tmp_path / "a.tiff").pixels - room.photo.pixels.astype(int)).mean() < 1


def test_exif_gives_the_focal_length_and_an_iphones_gravity(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    note = b"Apple iOS\0\0\1MM" + struct.pack(">HHHII6i", 1, 8, 10, 3, 28, 0, 1, -8, 10, -6, 10)
    exif.get_ifd(ExifTags.IFD.Exif).update({ExifTags.Base.FocalLengthIn35mmFilm: 26, ExifTags.Base.MakerNote: note})
    Image.new("RGB", (4000, 3000)).save(tmp_path / "a.jpg", exif=exif)
    photo = open_photo(tmp_path / "a.jpg")
    assert (photo.size, photo.full_size) == ((768, 1024), (3000, 4000))
    assert photo.exif_focal_px == pytest.approx(26 / math.hypot(36, 24) * 1280)
    assert photo.accelerometer_up == pytest.approx((0, -0.8, -0.6))


def test_metadata_is_believed_only_where_the_lines_allow(room):
    def sources(**metadata):
        return calibrate(
            replace(room.photo, **metadata),
            find_lines(room.photo.pixels),
            room.depth,
            find_patches(room.depth),
            None,
            ZOEDEPTH,
        ).sources

    assert sources(exif_focal_px=525.0)["focal_px"] == "EXIF"
    assert sources(exif_focal_px=300.0)["focal_px"] == "vanishing points"
    assert "accelerometer" in sources(accelerometer_up=tuple(room.camera.axes[1]))["up"]
    assert "accelerometer" not in sources(accelerometer_up=(0.0, -0.8, -0.6))["up"]


def test_a_photo_with_no_lines_gets_a_stated_prior_and_a_wide_interval(room):
    smooth = replace(
        room.photo, pixels=np.repeat((255 / room.depth).clip(0, 90)[..., None], 3, -1).astype(np.uint8) // 30
    )
    found = calibrate(smooth, find_lines(smooth.pixels), room.depth, find_patches(room.depth), None, ZOEDEPTH)
    assert "assumed" in found.sources["focal_px"]
    assert found.focal_sigma > 0.17


def test_a_cut_off_file_is_refused(image, tmp_path):
    with open(image, "rb") as whole:  # noqa: PTH123
        (tmp_path / "a.png").write_bytes(whole.read(2000))
    with pytest.raises(UserError, match="damaged"):
        open_photo(tmp_path / "a.png")


JPEG_KINDS = [{}, {"progressive": True}, {"restart_marker_rows": 1}]


def as_jpeg(options):
    noise = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
    Image.fromarray(noise).resize((160, 120)).save(buffer := io.BytesIO(), "JPEG", quality=90, **options)
    return buffer.getvalue()


@pytest.mark.parametrize("options", JPEG_KINDS)
@pytest.mark.parametrize("missing", [1, 2])
def test_a_jpeg_that_lacks_only_its_end_marker_is_the_same_photo(tmp_path, options, missing):
    (tmp_path / "whole.jpg").write_bytes(whole := as_jpeg(options))
    (tmp_path / "cut.jpg").write_bytes(whole[:-missing])
    assert open_photo(tmp_path / "cut.jpg").digest == open_photo(tmp_path / "whole.jpg").digest


@pytest.mark.parametrize("options", JPEG_KINDS)
def test_a_jpeg_that_lacks_some_of_its_picture_is_refused_wherever_it_stops(tmp_path, options):
    whole = as_jpeg(options)
    at_markers = [at for at in range(len(whole) - 2) if whole[at] == 0xFF and 0xC0 <= whole[at + 1] <= 0xDA]
    for length in (*at_markers, *range(700, len(whole) - 30, 211)):
        (tmp_path / "cut.jpg").write_bytes(whole[:length])
        with pytest.raises(UserError, match="damaged"):
            open_photo(tmp_path / "cut.jpg")


def test_pillows_settings_are_left_alone_and_its_limit_is_not_ours(tmp_path):
    script = """
import sys, warnings
from PIL import Image, ImageFile
Image.init()
Image.MAX_IMAGE_PIXELS = 200_000
def settings():
    return Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, dict(Image.OPEN), dict(Image.EXTENSION)
before = settings()
from tvp_engine import TVP
from tvp_gpu_tools.photos.photo import open_photo
warnings.simplefilter("error")
print([open_photo(name).full_size[0] for name in sys.argv[1:]], settings() == before)
"""
    photo, paths = Image.new("RGB", (1000, 700)), [tmp_path / f"a.{suffix}" for suffix in ("jpg", "png", "tiff")]
    for path in paths:
        photo.save(path, compression="tiff_lzw")
    pillow_heif.from_pillow(photo.resize((64, 64))).save(tmp_path / "a.heic")
    done = subprocess.run([sys.executable, "-c", script, *paths, tmp_path / "a.heic"], capture_output=True, text=True)
    assert done.stdout == "[1000, 1000, 1000, 64] True\n", done.stderr


def test_real_files_of_every_format_open(data):
    files = [path for path in (data / "image-formats").glob("*/*") if path.name != "LICENSE"]
    photos = {path.name: open_photo(path) for path in files}
    assert all(photo.pixels.ndim == 3 and photo.pixels.std() > 5 for photo in photos.values())
    assert all(
        photo.size[0] / photo.size[1] == pytest.approx(photo.full_size[0] / photo.full_size[1], rel=0.01)
        for photo in photos.values()
    )
    assert photos["arrow.heic"].accelerometer_up[1] < -0.99


def measured(engine, path):
    calls = [("loc", {"object_prompt": "box"}), ("measure", {"label": "desk"})]
    return [engine.call(tool, {"image": str(path), **arguments})["answer"] for tool, arguments in calls]


def test_every_orientation_and_pixel_format_measures_like_the_plain_photo(engine, room, image, tmp_path):
    plain, exif = Image.fromarray(room.photo.pixels), Image.Exif()
    for orientation, turn in UNDO.items():
        exif[ExifTags.Base.Orientation] = orientation
        plain.transpose(Image.Transpose[turn]).save(tmp_path / f"{orientation}.png", exif=exif)
    Image.fromarray(room.photo.pixels[..., 0].astype(np.uint16) * 257).save(tmp_path / "deep.png")
    plain.convert("RGBA").save(tmp_path / "alpha.png")
    plain.convert("CMYK").save(tmp_path / "ink.tiff")
    copies = [path for path in tmp_path.iterdir() if path.is_file()]
    assert [measured(engine, path) for path in copies] == [measured(engine, image)] * 10


@pytest.mark.parametrize("suffix", ["heic", "avif"])
def test_a_turned_phone_photo_opens_upright(room, tmp_path, suffix):
    pillow_heif.register_heif_opener()
    exif, small = Image.Exif(), Image.fromarray(room.photo.pixels).resize((160, 120))
    exif[ExifTags.Base.Orientation] = 6
    small.transpose(Image.Transpose.ROTATE_90).save(tmp_path / f"a.{suffix}", exif=exif.tobytes())
    photo = open_photo(tmp_path / f"a.{suffix}")
    assert photo.full_size == (160, 120)
    assert np.abs(photo.pixels - np.asarray(small, int)).mean() < 5


@pytest.mark.parametrize("orientation", [1, *UNDO])
def test_strips_give_exactly_what_resizing_the_whole_picture_gives(orientation):
    stored = Image.fromarray(np.random.default_rng(orientation).integers(0, 256, (601, 833, 4), np.uint8))
    stored.getexif()[ExifTags.Base.Orientation] = orientation
    whole = stored.transpose(UNDO_TURNS[orientation][0]) if orientation > 1 else stored
    whole = Image.alpha_composite(Image.new("RGBA", whole.size, "white"), whole).convert("RGB")
    size = whole.width // 7, whole.height // 7
    assert upright_srgb(stored, size).tobytes() == whole.resize(size, Image.LANCZOS, reducing_gap=2).tobytes()


@pytest.mark.parametrize("size", [(4000, 3000), (3000, 4000), (800, 600)])
def test_a_focal_length_from_the_sensors_size_survives_turning_and_resizing(tmp_path, size):
    exif, tag = Image.Exif(), ExifTags.Base
    exif.get_ifd(ExifTags.IFD.Exif).update(
        {tag.FocalLength: 18.0, tag.FocalPlaneXResolution: 4572.0, tag.ExifImageWidth: 4000, tag.ExifImageHeight: 3000}
    )
    Image.new("L", size).save(tmp_path / "a.jpg", exif=exif)
    photo = open_photo(tmp_path / "a.jpg")
    assert photo.exif_focal_px / max(photo.size) == pytest.approx(18 * 4572 / 25.4 / 4000)


def test_a_file_changed_under_the_same_name_and_date_is_a_new_photo(engine, tmp_path):
    digests = set()
    for shade in (10, 200):
        Image.new("L", (64, 64), shade).save(path := tmp_path / "a.bmp")
        os.utime(path, (0, 0))
        digests.add(engine.services.scenes.photo(str(path)).digest)
        time.sleep(0.02)
    assert len(digests) == 2


@pytest.mark.parametrize("colour", ["white", "black", (200, 30, 30, 0)])
def test_a_blank_picture_is_not_measured(engine, tmp_path, colour):
    Image.new("RGBA", (640, 480), colour).save(tmp_path / "a.png")
    result = engine.call("measure", {"image": str(tmp_path / "a.png"), "label": "desk", "bbox": [99, 99, 300, 300]})
    assert "blank" in result["summary"]


def test_real_turned_files_match_their_upright_twins(data):
    folder = data / "image-formats"
    for twins in (sorted(folder.glob("orientation/*.jpg")), sorted(folder.glob("avif/kimono*"))):
        first, *others = (open_photo(path).pixels.astype(int) for path in twins)
        assert max(np.abs(first - other).mean() for other in others) < 5
