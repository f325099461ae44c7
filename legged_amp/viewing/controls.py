"""What the viewer's panels share in reading their controls."""

from typing import Any


def within_range(slider: Any) -> float:
    """Its value. A number that is typed beside a slider can be past its ends, and is put back."""
    value = slider.value
    if (bounded := min(max(value, slider.min), slider.max)) != value:
        slider.value = bounded
    return bounded
