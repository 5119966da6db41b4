"""`python -m device.training` makes the weights that ship. It needs the `train` extra."""

from pathlib import Path

import click

from device.training import detector, track_score
from wildspeed_device.tracking.association.track_score import WEIGHTS_FILE
from wildspeed_device.tracking.detection.detector import NETWORK_FILE


@click.group()
def main() -> None:
    """Train the detector, and then fit the track score, which depends on it."""


@main.command("detector")
@click.option("--steps", default=10_000, show_default=True)
@click.option("--frames", default=512, show_default=True, help="In each step.")
@click.option("--scenes", default=20_000, show_default=True, help="Kept at once, at 340 kB each.")
@click.option("--checkpoint", type=Path, default="detector.pt", help="Resumed, if it exists.")
@click.option("-o", "--output", type=Path, default=NETWORK_FILE.parent, help="A folder.")
def train_detector(steps: int, frames: int, scenes: int, checkpoint: Path, output: Path) -> None:
    """Train the detector's two networks on drawn scenes."""
    detector.train(steps, frames, scenes, output, checkpoint)


@main.command("track-score")
@click.option("--cards", default=500, show_default=True)
@click.option("-o", "--output", type=Path, default=WEIGHTS_FILE)
def fit_track_score(cards: int, output: Path) -> None:
    """Fit the track score on drawn bursts."""
    track_score.fit(cards, output)


if __name__ == "__main__":
    main()
