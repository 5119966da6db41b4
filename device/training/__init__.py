"""Makes the finder's network from drawn scenes alone: `python -m device.training`."""
