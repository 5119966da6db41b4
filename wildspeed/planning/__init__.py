"""Survey planning: the effort that a target precision needs, by simulating the cameras."""

from wildspeed.planning.cameras import Camera, Population, simulate_passages
from wildspeed.planning.plan import Plan, plan_survey

__all__ = ["Camera", "Plan", "Population", "plan_survey", "simulate_passages"]
