"""The velocity task for a robot that has a stride clock, and finds its gait by the prior."""

from functools import cached_property, partial

import torch
from torch import Tensor

from legged_amp.configs.experiment import Experiment
from legged_amp.envs.expert_motion import LEAD_S, ExpertMotion, expert_actions, sag
from legged_amp.envs.extensions import TaskInputs
from legged_amp.envs.height_map import true_heights
from legged_amp.envs.mdp import ESTIMATED, Memory, with_conditions
from legged_amp.envs.observations import ActorInterface
from legged_amp.envs.starts import Starts, history_in_clips
from legged_amp.motion_data.analysis.coverage import describe_uncovered
from legged_amp.motion_data.library import Moments
from legged_amp.robots.kinematics import CPU
from legged_amp.robots.mirror import Mirror, Reflection
from legged_amp.robots.posture import Posture
from legged_amp.tasks.protocol import Demonstrations
from legged_amp.tasks.velocity.added_clips import can_stretch, stretched_clips
from legged_amp.tasks.velocity.command_task import CommandTask
from legged_amp.tasks.velocity.commands import TWIST, CommandSampler, is_zero
from legged_amp.tasks.velocity.goal import VelocityGoal
from legged_amp.tasks.velocity.over_terrain import walks_over
from legged_amp.tasks.velocity.rewards import Tapping, stillness, tracking

_STARTING_SHARE, _GROWTH = 0.3, 0.5
_MOST_WALKS, _SHARE_ON_TERRAIN, _SHARE_WITH_NO_MAP = 800, 0.6, 0.2
_NEAR, _FAR = 0.25, 0.6  # velocity errors, m/s or rad/s


class VelocityTask(CommandTask):
    goal: VelocityGoal

    def __init__(self, motion: ExpertMotion, settings: Experiment) -> None:
        super().__init__(motion, settings)
        self._has_clock = settings.policy.clock and settings.amp.uses_style
        self._tapping = Tapping(motion.kinematics.standing_height, motion.control_dt)
        if settings.amp.stretch_clips and can_stretch(motion.robot):
            motion.derive_clips = partial(stretched_clips, motion, settings.commands, settings.amp.mend_clips)

    @staticmethod
    def _new_goal(motion: ExpertMotion, settings: Experiment) -> VelocityGoal:
        return VelocityGoal(len(motion.robot.feet), motion.control_dt, settings.commands, motion.styles)

    def prepare_training(self) -> None:
        rhythms = self.motion.library.rhythms
        super().prepare_training()
        for clock, own in zip(self.goal.clocks, rhythms, strict=True) if self._has_clock else ():
            clock.fit(own, self.motion.kinematics.standing_height)

    def advice(self) -> list[str]:
        settings, advice = self._settings, []
        whose = [f" of '{style}'" for style in self.motion.styles] or [""]
        for of_style, rhythms, gaits in zip(whose, self.motion.library.rhythms, self.motion.gaits, strict=True):
            if settings.amp.uses_style and (uncovered := describe_uncovered(settings.commands, gaits.segments)):
                guess = (
                    "stretched from the nearest clip"
                    if len(rhythms) > len(gaits.segments)
                    else "the policy's own guess"
                )
                fix = " Add clips, or use --commands-from-clips." * (not settings.commands_from_clips)
                advice.append(
                    f"Commands lie outside what the clips{of_style} cover: {'; '.join(uncovered)}. "
                    f"There the gait is {guess}.{fix}"
                )
            if settings.amp.uses_style and not any(rhythm.cadence_hz for rhythm in rhythms):
                advice.append(
                    f"No clip{of_style} shows a whole, steady stride, so the actor has no stride clock and will learn "
                    "more slowly. To perform a clip as it is, such as a dance or a jump, use --task track."
                )
        return advice

    def draw_starts(self, count: int) -> Starts:
        """In a clip that suits the command, or at rest."""
        command = self._commands.sample(count)
        moments = self._moments_near(command, self.motion.window_seconds, self._has_clock)
        in_clip = torch.rand(count, 1, device=self.device) < self._settings.env.reference_state_init
        history = history_in_clips(self.motion, moments, in_clip[:, 0])
        memory = {"smoothed_twist": history.twist_b.mean(1)} | (
            {"followed": command[:, :TWIST] * in_clip} if self.goal.eases else {}
        )
        if self._settings.reward.tapping_weight:
            memory["air_time"] = self._tapping.settled_air_time(history.sole_heights[:, -1])
        goal_state = self.goal.state_of(moments.phase[:, None], command) * in_clip
        return Starts(
            history,
            expert_actions(self.motion, self.interface, moments)[0] * in_clip[..., None],
            command,
            goal_state,
            memory,
        )

    def keep_state(self, robots: TaskInputs) -> None:
        state, velocity = robots.state, self.goal.groups.get(robots._goal, "velocity")
        twist = state["smoothed_twist"]
        if self.goal.eases:  # the error is smoothed, or the robot would have to run ahead of an easing command
            twist, state["followed"] = twist + (velocity - state["followed"]), velocity
        state["smoothed_twist"] = twist.lerp(robots._posture.twist_b, self._smoothing)

    def reward(self, robots: TaskInputs) -> Tensor:
        velocity, default = self.goal.groups.get(robots._goal, "velocity"), self.motion.kinematics.default_joint_pos
        reward = tracking(velocity, robots.state["smoothed_twist"], self._settings.reward)
        reward = torch.where(self._commands.stands(velocity), reward * stillness(robots._posture, default), reward)
        if weight := self._settings.reward.tapping_weight:
            speed = velocity[:, :2].norm(dim=1)
            taps, robots.state["air_time"] = self._tapping(robots.sole_heights, robots.state["air_time"], speed)
            reward = reward - weight * taps
        return reward

    def for_the_prior(self, robots: TaskInputs) -> tuple[Tensor, Tensor]:
        """Few clips show standing, so there the prior has no say."""
        seen = self.goal.groups.split(robots._goal)
        return ~self._commands.stands(seen["velocity"]), self.conditions(
            torch.cat([seen["velocity"], seen["style"]], -1)
        )

    def privileged(self, goal: Tensor, posture: Posture, memory: Memory) -> dict[str, Tensor]:
        velocity, twist = self.goal.groups.get(goal, "velocity"), memory["smoothed_twist"]
        groups = {"lin_vel": posture.lin_vel_b, "height": posture.height[..., None], "twist": twist}
        groups |= {"soles": posture.sole_heights, "stands": is_zero(velocity)[..., None]}
        if not self._settings.policy.estimates_velocity:
            return groups
        speeds, turn = (twist - velocity).clamp(-_FAR, _FAR).split([2, 1], -1)  # the turning rate is sensed
        return groups | {"nearness": ((twist - velocity).abs() / -_NEAR).exp(), "turn_error": turn, ESTIMATED: speeds}

    def privileged_reflections(self, mirror: Mirror) -> dict[str, Reflection]:
        errors = {"nearness": [1, 1, 1], "turn_error": [-1], ESTIMATED: [1, -1]}
        own = {"twist": mirror.twist, "stands": mirror.scalar} | {key: Reflection.of(x) for key, x in errors.items()}
        return super().privileged_reflections(mirror) | own

    def _gait_windows(self, count: int) -> Tensor:
        windows = self._windows_on_the_flat(count)
        return self._some_on_terrain(window=windows)["window"] if self._walks_over_terrain else windows

    def _windows_on_the_flat(self, count: int) -> Tensor:
        if not self.condition_labels:
            return self.motion.sample_windows(count)
        commands = self._commands.as_eased(self._commands.moving(count))
        library, after = self.motion.library, self.motion.window_seconds
        if self._settings.amp.conditioned:
            moments = self._moments_near(commands, after, steady=False)
        else:
            moments = library.sample(count, after, commands[:, TWIST:])
        return with_conditions(self.motion.windows(moments), self.conditions(commands))

    def demonstrations(self, count: int) -> Demonstrations:
        command = self._commands.as_eased(self._commands.sample(count))
        moments = self._moments_near(command, 0.0, self._has_clock)
        frames, action = expert_actions(self.motion, self.interface, moments)
        # Frames are zero at rest. A faint copy of the gait is answered with a stronger one, so that walking grows
        # out of standing; and at a zero command any gait is answered with the default pose.
        stands = self._commands.stands(command)[:, None]
        starting = stands | (torch.rand(count, 1, device=self.device) < _STARTING_SHARE)
        strength = torch.where(starting, torch.rand(count, 1, device=self.device), 1)
        goal = self.goal(command, self.goal.state_of(moments.phase[:, None], command))[0]
        action = action * (strength + _GROWTH).clamp(max=1) * ~stands
        frames = frames * strength[..., None]
        if (eyes := self.interface.ground) is None:
            return Demonstrations(command, goal, frames, action)
        has_map = torch.rand_like(strength) >= _SHARE_WITH_NO_MAP
        heights = torch.where(has_map, -self.motion.kinematics.standing_height, torch.nan).expand(-1, len(eyes.points))
        if not self._walks_over_terrain:
            return Demonstrations(command, goal, frames, action, heights=heights)
        phase = moments.phase[:, None]
        rows = self._some_on_terrain(command=command, phase=phase, frames=frames, action=action, heights=heights)
        goal = self.goal(rows["command"], self.goal.state_of(rows.pop("phase"), rows["command"]))[0]
        return Demonstrations(goal=goal, **rows)

    @property
    def _walks_over_terrain(self) -> bool:
        return bool(self._settings.amp.adapt_clips and self.interface.ground and self.landscape.for_training)

    def _some_on_terrain(self, **flat: Tensor) -> dict[str, Tensor]:
        """With some rows replaced by those of one moment on the terrain."""
        count, pool = len(next(iter(flat.values()))), self._on_terrain
        rows = torch.randint(len(pool["phase"]), (count,), device=self.device)
        is_chosen = torch.rand(count, device=self.device) < _SHARE_ON_TERRAIN
        return {
            name: torch.where(is_chosen.view(-1, *[1] * (values.dim() - 1)), pool[name][rows], values)
            for name, values in flat.items()
        }

    @cached_property
    def _on_terrain(self) -> dict[str, Tensor]:
        """Windows and demonstrations. They are the same for every rank and call, and draw on no shared generator."""
        motion, settings = self.motion.on_the_cpu(), self._settings
        policy = settings.policy.model_copy(update={"observations": ()})
        interface = ActorInterface(motion.robot, policy, self._new_goal(motion, settings), None)
        past, lead = max(motion.span, interface.history + 1), round(LEAD_S / motion.control_dt)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            sampler = CommandSampler(settings.commands, CPU, len(motion.styles))
            commands = sampler.moving(min(_MOST_WALKS, 2 * settings.env.num_envs))
            walks = walks_over(self.landscape, motion, commands, past + lead)
        posture, now = walks.posture, torch.arange(past, walks.phase.shape[1] - lead)
        targets = posture.state.joint_pos + sag(posture, motion.kinematics, motion.kp)
        actions = interface.action_for(targets, posture.gravity_b).roll(-lead, 1)
        frames = interface.frame_of(posture, actions.roll(1, 1))[:, now[:, None] - torch.arange(interface.history)]
        window = motion.features(posture)[:, now[:, None] + motion.spacing * torch.arange(1 - motion.frames, 1)]
        command = commands.repeat_interleave(len(now), 0)
        assert interface.ground is not None
        pool = {
            "command": command,
            "phase": walks.phase[:, now].reshape(-1, 1),
            "frames": frames.flatten(0, 1),
            "action": actions[:, now].flatten(0, 1),
            "heights": true_heights(posture.of(posture.state.packed[:, now].flatten(0, 1)), interface.ground.points),
            "window": with_conditions(window.flatten(0, 1), self.conditions(command)),
        }
        return {name: values.to(self.device) for name, values in pool.items()}

    def _moments_near(self, commands: Tensor, after: float, steady: bool) -> Moments:
        match = self._settings.commands
        return self.motion.library.sample_near(commands, after, steady, match.match_among, match.match_turning)
