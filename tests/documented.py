"""The manual's own code blocks, so that tests run exactly what users read."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    """The fenced blocks of one language in a page such as `docs/calibration.md`."""
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^ *```{language}\n(.*?)^ *```", text, re.DOTALL | re.MULTILINE)


def commands(page):
    """The arguments of each `wildspeed` command in a page's `sh` blocks, up to any redirection."""
    lines = "\n".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    split = [shlex.split(line.partition(" > ")[0], comments=True) for line in lines]
    return [words[1:] for words in split if words[:1] == ["wildspeed"]]
