"""What the velocity exam asks for: steady commands, and the course of sudden changes."""

from dataclasses import dataclass

import numpy as np

from legged_amp.configs.experiment import CommandSettings
from legged_amp.tasks.steering import Command

STAND: Command = (0.0, 0.0, 0.0)
MAX_SPEED_ERROR, MAX_YAW_RATE_ERROR = 0.15, 0.2
CHANGE_OF_STYLE_S, UP_WITHIN_S, MOST_AIR_S = 2.0, 4.0, 0.11
_SPEED_STEP, _MOST_SPEEDS = 0.4, 10
_COURSE_YAW_RATE = 0.8
_TERRAIN_M_PER_S = 0.6


@dataclass(frozen=True)
class Manoeuvre:
    name: str
    before: Command
    after: Command


def steady_commands(settings: CommandSettings) -> list[Command]:
    """Zero; straight lines at multiples of 0.4 m/s and at the range's ends; sideways and turning, to their ends."""
    low, high = settings.forward
    step = _SPEED_STEP * max(1, np.ceil((high - low) / _SPEED_STEP / _MOST_SPEEDS))
    speeds = step * np.arange(np.ceil(low / step - 1e-6), np.floor(high / step + 1e-6) + 1)
    speeds = speeds[speeds != 0]
    middle = (low + high) / 2
    cruise = speeds[np.abs(speeds - middle).argmin()] if len(speeds) > 1 else middle
    # A command that standing still would pass tests nothing.
    lines = sorted([*(speeds if len(speeds) > 1 else [middle]), *(e for e in (low, high) if abs(e) > MAX_SPEED_ERROR)])
    slowest = 0 if low <= 0 <= high else cruise
    wanted: list[Command] = [(speed, 0, 0) for speed in lines if speed]
    wanted += [(slowest, end, 0) for end in settings.sideways if abs(end) > MAX_SPEED_ERROR]
    turns = [end for end in settings.yaw_rate if abs(end) > MAX_YAW_RATE_ERROR]
    wanted += [(slowest, 0, end) for end in turns]
    for way, end in ((1, high), (-1, low)):
        if way * end > MAX_SPEED_ERROR:
            speed = cruise if way * cruise > MAX_SPEED_ERROR else max(end / 2, way * _SPEED_STEP, key=abs)
            wanted += [(speed, 0, turn) for turn in turns]
    commands = [STAND] * (settings.stand_share > 0) + [_trained(settings, command) for command in wanted]
    return list(dict.fromkeys(commands)) or [_trained(settings, STAND)]


def course(settings: CommandSettings, speed: float | None) -> list[Manoeuvre]:
    """What a hand on a joystick does. A manoeuvre whose commands were not trained is left out."""
    (low, high), (right, left), turn = settings.forward, settings.sideways, _COURSE_YAW_RATE
    top = high if high > 0 else low
    v = float(np.clip(np.copysign(speed or top, top), low, high))
    manoeuvres = [
        Manoeuvre("stop", (v, 0, 0), STAND),
        Manoeuvre("slow", (v, 0, 0), (v / 4, 0, 0)),
        Manoeuvre("spin", (v, 0, 0), (0, 0, turn)),
        Manoeuvre("swerve", (v / 2, 0, turn), (v / 2, 0, -turn)),
        Manoeuvre("stop turning", (v / 2, 0, turn), STAND),
    ]
    if min(high, -low) > MAX_SPEED_ERROR:
        back = (max(low, -v), 0, 0)
        manoeuvres += [Manoeuvre("reverse", (v, 0, 0), back), Manoeuvre("reverse forward", back, (v, 0, 0))]
    if min(left, -right) > MAX_SPEED_ERROR:
        ahead = _trained(settings, STAND)[0]
        manoeuvres.append(Manoeuvre("reverse sideways", (ahead, left, 0), (ahead, right, 0)))
    return [m for m in manoeuvres if m.before != m.after and all(_is_trained(settings, c) for c in (m.before, m.after))]


def style_command(settings: CommandSettings, speed: float | None) -> Command:
    """At which styles are changed: by default the middle of the longer way, forward or back."""
    low, high = settings.forward
    usual = (max(low, 0) + high) / 2 if high >= -low else (low + min(high, 0)) / 2
    return _trained(settings, (usual if speed is None else speed, 0, 0))


def terrain_command(settings: CommandSettings) -> Command:
    return _trained(settings, (_TERRAIN_M_PER_S, 0, 0))


def _trained(settings: CommandSettings, command: Command) -> Command:
    """The nearest within the ranges."""
    return tuple((np.clip(command, *np.array(list(settings.ranges.values())).T).round(2) + 0.0).tolist())


def _is_trained(settings: CommandSettings, command: Command) -> bool:
    if not any(command):
        return settings.stand_share > 0
    return all(low <= value <= high for value, (low, high) in zip(command, settings.ranges.values(), strict=True))
