"""Redraw docs/pictures by running the tutorials' own Python: `python docs/make_pictures.py`."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

DOCS = Path(__file__).resolve().parent


def main() -> None:
    (DOCS / "pictures").mkdir(exist_ok=True)
    for page in sorted(DOCS.glob("tutorial-*.md")):
        blocks = re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([sys.executable, "-c", "\n".join(blocks)], cwd=folder, check=True)
            for picture in Path(folder).glob("*.png"):
                shutil.copy(picture, DOCS / "pictures")


if __name__ == "__main__":
    main()
