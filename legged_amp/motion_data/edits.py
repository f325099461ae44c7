"""A user's list of changes to a clip, and the order in which they are made."""

import logging
from dataclasses import replace

from legged_amp.configs.documents import Settings
from legged_amp.configs.motion_sources import Style
from legged_amp.configs.values import Factor, Number, Positive
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data import editing
from legged_amp.motion_data.clip import Clip
from legged_amp.robots.kinematics import kinematics_of
from legged_amp.robots.model import Robot

log = logging.getLogger(__name__)


class Edits(Settings):
    trim: tuple[Number, Number] | None = None
    split: bool = False
    by_gait: bool = False
    keep: tuple[str, ...] | None = None
    smooth: Positive | None = None
    resample: Positive | None = None
    floor: bool = False
    mirror: bool = False
    label: Style | None = None
    weight: Factor | None = None


def edited(clip: Clip, robot: Robot, edits: Edits) -> list[Clip]:
    kinematics = kinematics_of(robot)
    clip = clip if edits.weight is None else replace(clip, weight=edits.weight)
    parts = [editing.trim(clip, *edits.trim) if edits.trim else clip]
    if edits.split or edits.by_gait:
        spans = editing.usable_spans(parts[0], kinematics, off_floor_is_usable=edits.floor)
        if not spans:
            raise LeggedAmpError(
                f"{clip.origin}: no second of it is usable. See why with `legged-amp motions inspect`, or add --floor."
            )
        log.info("Usable: frames %s.", ", ".join(f"{first}-{last}" for first, last in spans))
        if edits.by_gait:
            parts = editing.cut_by_gait(parts[0], kinematics, spans, edits.keep)
        else:
            parts = [editing.cut(parts[0], span) for span in spans]
    if edits.smooth:
        parts = [editing.smooth(part, edits.smooth) for part in parts]
    if edits.resample:
        parts = [editing.resample(part, edits.resample) for part in parts]
    if edits.floor:
        parts = [editing.put_on_floor(part, kinematics) for part in parts]
    if edits.mirror:
        parts = [editing.mirror(part, robot) for part in parts]
    return [replace(part, label=edits.label) for part in parts] if edits.label else parts
