"""A unit that is installed, booted and mistreated on an emulated arm64 machine.

It needs root, `python3.13` on the PATH, and the Debian packages in `PROGRAMS`. To resume after a
failure, set UNIT_BOOT_FOLDER, which keeps the image and the logs, and name the trials that are left
in UNIT_BOOT_TRIALS, as in UNIT_BOOT_TRIALS=upgraded.
"""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Figure
from benchmarks.unit_boot import image, trials
from tests.services import serving

RELEASE = "8c5c804"  # 0.2.0
# Each with its Debian package.
PROGRAMS = {
    "cpio": "cpio",
    "depmod": "kmod",
    "dtc": "device-tree-compiler",
    "git": "git",
    "mke2fs": "e2fsprogs",
    "mmdebstrap": "mmdebstrap",
    "qemu-img": "qemu-utils",
    "qemu-system-aarch64": "qemu-system-arm",
    "socat": "socat",
}


def unmet_needs() -> Iterator[str]:
    if os.geteuid():
        yield "Run it as root."
    if packages := [package for name, package in PROGRAMS.items() if not shutil.which(name)]:
        yield f"Run: apt-get install {' '.join(packages)}"
    # Run, since a version manager's stub can be there without it.
    if subprocess.run("python3.13 -V", shell=True, capture_output=True).returncode:
        yield "Put a working python3.13 first on the PATH. It compiles the guest's library."


def run() -> Iterator[Figure]:
    if needs := list(unmet_needs()):
        raise SystemExit("\n".join(["unit_boot cannot start.", *needs]))
    chosen = os.environ.get("UNIT_BOOT_TRIALS", "").split() or trials.TRIALS
    steps_of = {name: trials.TRIALS[name] for name in chosen}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(os.environ.get("UNIT_BOOT_FOLDER", scratch)).resolve()
        folder.mkdir(exist_ok=True)
        image.build_project_disk(folder, RELEASE)
        if not (folder / image.BASE).exists():
            image.build_root_disk(folder)
            image.configure(folder)
        with serving(Path(scratch) / "data") as server:
            for name, steps in steps_of.items():
                with trials.Unit(name, folder, server) as unit:
                    for step in steps:
                        yield from step(unit)
