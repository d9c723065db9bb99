"""Where the notebooks and published figures are: inside an installed wheel, or in the checkout."""

from pathlib import Path

_BUNDLED = Path(__file__).parent / "_paper"
IS_CHECKOUT = not _BUNDLED.is_dir()
ROOT = Path(__file__).resolve().parents[1] if IS_CHECKOUT else _BUNDLED
FAILED_CLAIM = "failed claim"  # in the metadata of an output by which a notebook reports one
