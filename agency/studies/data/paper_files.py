"""Where the notebooks and published figures are: inside an installed wheel, or in the checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[2]
_BUNDLED = _PACKAGE / "_paper"
IS_CHECKOUT = not _BUNDLED.is_dir()
ROOT = _PACKAGE.parent if IS_CHECKOUT else _BUNDLED
NOTICE = "notice"  # in an output's metadata: a sentence that `agency reproduce` prints too
