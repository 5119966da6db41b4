"""`python -m benchmarks.accuracy` prints the accuracy figures."""

import tempfile
from pathlib import Path

import click

from benchmarks.accuracy.cases import CASES
from benchmarks.accuracy.scoring import Outcome


def _is_poor(outcome: Outcome) -> bool:
    if outcome.status == "empty":
        return outcome.passages > 0
    return outcome.passages != 1 or not abs(outcome.error) < 0.1


@click.command()
@click.argument("cases", nargs=-1, type=click.Choice(list(CASES)))
@click.option("--sites", default=12, show_default=True, help="Camera sites in each case.")
@click.option("--first-seed", default=0, show_default=True)
@click.option("--cards", type=Path, help="Keep the rendered cards here, and use them again.")
@click.option("--failures", is_flag=True, help="List every missed, split or badly measured animal.")
def main(
    cases: tuple[str, ...], sites: int, first_seed: int, cards: Path | None, failures: bool
) -> None:
    """Run the named cases, or all of them."""
    with tempfile.TemporaryDirectory() as scratch:
        for case in cases or CASES:
            figures, outcomes = CASES[case](
                range(first_seed, first_seed + sites), cards or Path(scratch)
            )
            click.echo(f"\n{case}: {len(outcomes)} encounters" if outcomes else f"\n{case}")
            for name, share in figures.items():
                click.echo(f"  {name}: {share:.1%}")
            for outcome in filter(_is_poor, outcomes if failures else ()):
                click.echo(
                    f"    {outcome.name} from {outcome.first_file}: {outcome.status}, "
                    f"{outcome.passages} passages, true {outcome.true_speed_m_s:.2f} m/s, "
                    f"error {outcome.error:+.0%} ± {outcome.speed_se_m_s:.3f} m/s, "
                    f"{outcome.frames_tracked} of {outcome.frames_in_view} frames"
                )


if __name__ == "__main__":
    main()
