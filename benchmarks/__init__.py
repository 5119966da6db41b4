"""Speed, memory and accuracy, each beside its baseline. Run `python -m benchmarks`."""
