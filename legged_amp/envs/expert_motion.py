"""A robot and its clips, as the prior, reference state initialization and behavior cloning see them."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import torch
from torch import Tensor

from legged_amp.amp.features import BUILT_IN, Features
from legged_amp.configs.experiment import AmpSettings
from legged_amp.envs.extensions import FEATURES, task_inputs
from legged_amp.envs.observations import ActorInterface
from legged_amp.envs.reference_gaits import ReferenceGaits
from legged_amp.errors import LeggedAmpError
from legged_amp.motion_data.clip import Clip
from legged_amp.motion_data.library import Moments, MotionLibrary, by_style
from legged_amp.robots.kinematics import CPU, Kinematics
from legged_amp.robots.mirror import Mirror
from legged_amp.robots.model import GRAVITY, Robot
from legged_amp.robots.posture import Posture

LEAD_S = 0.04  # a joint lags its target by about this
_UNLOADED_AT_M = 0.015
_NUDGE_RAD = 1e-3


class ExpertMotion:
    """The clips are read when they are first needed, since an export needs none."""

    def __init__(
        self,
        robot: Robot,
        read_clips: Callable[[], Sequence[Clip]],
        amp: AmpSettings,
        control_dt: float,
        mirror: bool,
        device: torch.device = CPU,
        styles: Sequence[str] = (),
    ) -> None:
        self.robot, self.control_dt, self.device = robot, control_dt, device
        self.kinematics = Kinematics(robot, device)
        self.kp = torch.tensor(robot.per_joint("kp"), device=device)
        self.mirror = Mirror(robot) if mirror else None
        self.frames, self.spacing, self.span = amp.frames, amp.spacing, amp.span
        self.window_seconds = (amp.span - 1) * control_dt
        self.styles = tuple(styles) if len(styles) > 1 else ()
        """Those that a command chooses between."""
        self.derive_clips: Callable[[], Sequence[Clip]] = tuple
        """A task may set it, to add to the library. Evaluation compares with the real clips alone."""
        self._read_clips, self._amp = read_clips, amp

    def with_clips(self, read_clips: Callable[[], Sequence[Clip]], styles: Sequence[str] = ()) -> "ExpertMotion":
        return ExpertMotion(self.robot, read_clips, self._amp, self.control_dt, bool(self.mirror), self.device, styles)

    def on_the_cpu(self) -> "ExpertMotion":
        if self.device == CPU:
            return self
        twin = ExpertMotion(
            self.robot, lambda: self.clips, self._amp, self.control_dt, bool(self.mirror), CPU, self.styles
        )
        twin.derive_clips = self.derive_clips
        return twin

    @cached_property
    def features(self) -> Features:
        """Made when first needed, since an export needs no plug-in for them."""
        check_features(self._amp)
        own = {name: partial(_own_feature, name) for name in self._amp.features if name in FEATURES}
        return Features(self.robot, self._amp.features, self._amp.key_bodies, own)

    @cached_property
    def clips(self) -> Sequence[Clip]:
        return self._read_clips()

    @cached_property
    def library(self) -> MotionLibrary:
        for clip in self.clips:
            if clip.duration < self.window_seconds - 1e-9:
                raise LeggedAmpError(
                    f"{clip.origin}: at {clip.duration:.3f} s the clip is shorter than the discriminator's window of "
                    f"{self.window_seconds:.3f} s. Use a longer clip, or lower amp.frames or amp.spacing."
                )
        clips = [*self.clips, *self.derive_clips()]
        return MotionLibrary(clips, Kinematics(self.robot), self.mirror, self.device, self.styles)

    @cached_property
    def gaits(self) -> list[ReferenceGaits]:
        """On the CPU: one for each style, or one in all."""
        return [
            ReferenceGaits(clips, Kinematics(self.robot), self.mirror) for clips in by_style(self.clips, self.styles)
        ]

    def postures(self, moments: Moments, steps: Tensor) -> Posture:
        """(moments, steps): the clips, that many control steps from the moments."""
        return Posture(self.library.states(moments, steps.double() * self.control_dt), self.kinematics)

    def windows(self, moments: Moments) -> Tensor:
        """The (moments, frames, features) windows that end at the moments."""
        steps = torch.arange(1 - self.frames, 1, device=self.device) * self.spacing
        return self.features(self.postures(moments, steps))

    def sample_windows(self, count: int) -> Tensor:
        return self.windows(self.library.sample(count, self.window_seconds))


def check_features(amp: AmpSettings) -> None:
    for name in amp.features:
        FEATURES.find(name, BUILT_IN)  # type: ignore[arg-type]


def _own_feature(name: str, posture: Posture) -> Tensor:
    rows = posture.of(posture.state.packed.flatten(0, -2))
    values = FEATURES.find(name)(task_inputs(rows.state.packed[:, :0], rows))
    values = FEATURES.checked(name, values, (len(rows.state.packed), None))
    return values.unflatten(0, posture.state.packed.shape[:-1])


def expert_actions(motion: ExpertMotion, interface: ActorInterface, moments: Moments) -> tuple[Tensor, Tensor]:
    """Of a robot that follows the clips: its (moments, history, frame) frames, newest first, and its next action."""
    steps = -torch.arange(interface.history + 1, device=motion.device)
    ahead = motion.postures(moments, steps + LEAD_S / motion.control_dt)
    actions = interface.action_for(ahead.state.joint_pos + sag(ahead, motion.kinematics, motion.kp), ahead.gravity_b)
    return interface.frame_of(motion.postures(moments, steps[:-1]), actions[:, 1:]), actions[:, 0]


def sag(posture: Posture, kinematics: Kinematics, kp: Tensor) -> Tensor:
    """How far the targets must lead for the planted feet to carry the robot: Jacobian times load, over kp."""
    planted = (1 - posture.sole_heights.clamp(min=0) / _UNLOADED_AT_M).clamp(min=0)
    load = kinematics.robot.mass * GRAVITY * planted / planted.sum(-1, keepdim=True).clamp(min=1)
    nudged = posture.state.joint_pos[..., None, :] + _NUDGE_RAD * torch.eye(len(kp), device=load.device)
    jacobian = (kinematics.feet_b(nudged) - posture.feet_b[..., None, :, :])[..., 2] / _NUDGE_RAD
    return -(jacobian * load[..., None, :]).sum(-1) / kp
