"""The picture formats that are read, with none of Pillow's settings changed, as the program round us may rely on them.

`Image.open` stops below the 200 megapixels of some phones, and knows HEIF only once that is registered for everyone.
"""

import io
from contextlib import suppress
from pathlib import Path

from PIL import Image, UnidentifiedImageError
from PIL.AvifImagePlugin import AvifImageFile
from PIL.BmpImagePlugin import BmpImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.ImageFile import ImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import IMAGELENGTH, IMAGEWIDTH, TiffImageFile
from PIL.WebPImagePlugin import WebPImageFile
from pillow_heif import HeifImageFile


class _AnySizeTiff(TiffImageFile):
    def load_prepare(self) -> None:
        """Pillow applies its limit again when it makes room for a TIFF's pixels, unless there is room already."""
        if self._im is None:
            self.im = Image.new(self.mode, (self.tag_v2[IMAGEWIDTH], self.tag_v2[IMAGELENGTH]), None).im
        super().load_prepare()


READERS = (
    JpegImageFile,
    PngImageFile,
    WebPImageFile,
    _AnySizeTiff,
    GifImageFile,
    BmpImageFile,
    AvifImageFile,
    HeifImageFile,
)


def opened(source: Path | io.BytesIO) -> ImageFile:
    """With only its header read. The caller limits its size."""
    for reader in READERS:
        with suppress(SyntaxError):  # Which is how a reader declines another format.
            image: ImageFile = reader(source)
            return image
    raise UnidentifiedImageError
