"""Rectangles in pixels of the working picture."""

from typing import NamedTuple


class Box(NamedTuple):
    """The right and bottom are exclusive."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def area(self) -> int:
        return (self.right - self.left) * (self.bottom - self.top)

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def shifted(self, du: int, dv: int) -> "Box":
        return Box(self.left + du, self.top + dv, self.right + du, self.bottom + dv)

    def grown(self, margin: int) -> "Box":
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def halved(self) -> "Box":
        return Box(self.left // 2, self.top // 2, (self.right + 1) // 2, (self.bottom + 1) // 2)

    def within(self, other: "Box") -> "Box":
        """The part inside another box; it has no area if they do not meet."""
        left, top, right, bottom = self
        if left >= other[0] and top >= other[1] and right <= other[2] and bottom <= other[3]:
            return self
        left, top = max(left, other.left), max(top, other.top)
        right, bottom = min(right, other.right), min(bottom, other.bottom)
        return Box(left, top, max(left, right), max(top, bottom))

    def margins_in(self, outer: "Box") -> tuple[int, int, int, int]:
        """Above, below, left and right, as `cv2.copyMakeBorder` takes them."""
        return (
            self.top - outer.top,
            outer.bottom - self.bottom,
            self.left - outer.left,
            outer.right - self.right,
        )

    def share_in(self, other: "Box") -> float:
        return self._common_px(other) / (self.area or 1)

    def overlap(self, other: "Box") -> float:
        """1 for the same box, and 0 for boxes that do not meet."""
        common_px = self._common_px(other)
        return common_px and common_px**2 / (self.area * other.area)

    def gaps(self, other: "Box") -> tuple[int, int]:
        """The clear columns and rows between two boxes; negative where they overlap."""
        return (
            max(self.left, other.left) - min(self.right, other.right),
            max(self.top, other.top) - min(self.bottom, other.bottom),
        )

    def _common_px(self, other: "Box") -> int:
        """Without calls, as a crowd needs hundreds of these a frame."""
        left, top, right, bottom = self
        its_left, its_top, its_right, its_bottom = other
        width = (right if right < its_right else its_right) - (
            left if left > its_left else its_left
        )
        height = (bottom if bottom < its_bottom else its_bottom) - (
            top if top > its_top else its_top
        )
        return width * height if width > 0 < height else 0
