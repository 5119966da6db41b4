"""Opening a video that came from someone's card."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from av.container import InputContainer

MAX_PIXELS = 120_000_000
# A playlist or script named .avi must not make the decoder open other files or addresses.
_FORMATS = "avi,mov,matroska,mpegts,mpeg,asf,h264,hevc,mjpeg,m4v"


def open_video(path: Path) -> "InputContainer":
    import av

    options = {"format_whitelist": _FORMATS, "max_pixels": str(MAX_PIXELS)}
    # Cameras write binary notes where text belongs.
    return av.open(str(path.absolute()), options=options, metadata_errors="replace")
