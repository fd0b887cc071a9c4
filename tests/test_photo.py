import math
import struct
from dataclasses import replace

import numpy as np
import pytest
from PIL import ExifTags, Image

from tvp_gpu_tools.calibration import calibrate
from tvp_gpu_tools.errors import UserError
from tvp_gpu_tools.photo import open_photo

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
        return calibrate(replace(room.photo, **metadata), room.depth, None, from_sensor=False).sources

    assert sources(exif_focal_px=525.0)["focal_px"] == "EXIF"
    assert sources(exif_focal_px=300.0)["focal_px"] == "vanishing points"
    assert "accelerometer" in sources(accelerometer_up=tuple(room.camera.axes[1]))["up"]
    assert "accelerometer" not in sources(accelerometer_up=(0.0, -0.8, -0.6))["up"]


def test_a_photo_with_no_lines_gets_a_stated_prior_and_a_wide_interval(room):
    smooth = replace(
        room.photo, pixels=np.repeat((255 / room.depth).clip(0, 90)[..., None], 3, -1).astype(np.uint8) // 30
    )
    found = calibrate(smooth, room.depth, None, from_sensor=False)
    assert "assumed" in found.sources["focal_px"]
    assert found.focal_sigma > 0.17


def test_a_cut_off_file_is_refused(image, tmp_path):
    with open(image, "rb") as whole:  # noqa: PTH123
        (tmp_path / "a.png").write_bytes(whole.read(2000))
    with pytest.raises(UserError, match="damaged"):
        open_photo(tmp_path / "a.png")


def test_real_files_of_every_format_open(data):
    files = [path for path in (data / "image-formats").glob("*/*") if path.name != "LICENSE"]
    photos = {path.name: open_photo(path) for path in files}
    assert all(photo.pixels.ndim == 3 and photo.pixels.std() > 5 for photo in photos.values())
    assert all(
        photo.size[0] / photo.size[1] == pytest.approx(photo.full_size[0] / photo.full_size[1], rel=0.01)
        for photo in photos.values()
    )
    assert photos["arrow.heic"].accelerometer_up[1] < -0.99
