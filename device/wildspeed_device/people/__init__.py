"""Tells people and vehicles from animals, with no labels and no download."""

from wildspeed_device.people.appearance import is_low
from wildspeed_device.people.screen import PeopleScreen

__all__ = ["PeopleScreen", "is_low"]
