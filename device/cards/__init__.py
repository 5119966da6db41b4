"""Ordinary trail-camera cards, folders and videos as a source of frames."""

from device.cards.card import Card, open_card
from device.cards.clocks import KnownTime

__all__ = ["Card", "KnownTime", "open_card"]
