"""Makes the weights that ship: the detector and the track score. It is not installed."""

# Before anything here imports the runtime, as this turns its telemetry off.
import wildspeed.networks  # noqa: F401
