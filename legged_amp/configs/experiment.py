"""Every setting of an experiment. The docstrings are the help text."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from legged_amp.configs.documents import Settings
from legged_amp.configs.motion_files import ReadSettings, RetargetSettings
from legged_amp.configs.motion_sources import MAX_STYLES, Style, style_of
from legged_amp.configs.values import (
    Count,
    Delay,
    Device,
    Factor,
    Layers,
    NonNegative,
    Number,
    Positive,
    PositiveFactor,
    PositiveRange,
    Range,
    Share,
    Speed,
    Speeds,
    Whole,
    as_list,
    as_patterns,
    check_order,
)
from legged_amp.errors import LeggedAmpError, suggest

Lever = Annotated[NonNegative, Field(le=0.2)]
ENGINES = ("mujoco", "pybullet", "warp", "isaacgym")
TERRAIN_KINDS = ("slope up", "slope down", "stairs up", "stairs down", "rough", "kerbs", "boxes", "gaps", "own")
PerLevel = Annotated[Number, Field(ge=0.005, le=0.1)]


class SyntheticSettings(Settings):
    lift: Annotated[Number, Field(gt=0, le=0.6)] = 0.23
    """How high the feet of a synthetic gait lift, as a share of the standing height. A biped's lift half that."""


class EnvSettings(Settings):
    num_envs: Annotated[Count, Field(le=262_144)] = 512
    """Robots simulated side by side, by each rank."""
    schedule_envs: Annotated[Count, Field(le=262_144)] | None = 512
    """Schedules and until_passed count iterations of this many robots, so they take the same steps with any number."""
    control_dt: Annotated[Number, Field(ge=0.001, le=0.1)] = 0.02
    """Seconds between actions."""
    episode_seconds: Annotated[Positive, Field(le=1e12)] = 10.0
    """Length of a training episode."""
    reference_state_init: Share = 0.6
    """Reference state initialization: the share of episodes that start in a clip. The others start at rest."""


class PhysicsSettings(Settings):
    dt: Annotated[Number, Field(ge=1e-4)] = 0.007
    """Longest physics step in training, s."""
    decimation: Annotated[Count, Field(le=1000)] | None = None
    """Physics steps in a control step of training, in place of dt. null takes the fewest that are no longer than dt."""
    all_colliders: bool = True
    """Train with every collider. false keeps the feet alone, which is faster. Evaluation always has them all."""
    solver: Literal["newton", "pgs"] = "newton"
    """Of contacts, when the engine mujoco trains. pgs is faster while there are few. Evaluation always has newton."""
    device: Device = "auto"
    """Where warp or isaacgym runs. auto follows the main device if that is given, and else prefers a GPU."""
    contacts_per_env: Annotated[Count, Field(le=1000)] = 16
    """For warp and isaacgym: room for contacts, pooled over all environments."""
    isaacgym_python: str | None = None
    """The interpreter that has Isaac Gym. null takes LEGGED_AMP_ISAACGYM_PYTHON, or else python3.8."""
    patience_seconds: Positive = 120.0
    """How long a worker process may take over a step before it counts as hung. To start it has five times that."""


class RandomizationSettings(Settings):
    """Domain randomization. Each training environment draws its own values once; noise and pushes go on."""

    friction: PositiveRange = (1.0, 1.0)
    """Range of the floor's friction."""
    twist_friction: Annotated[tuple[Lever, Lever], AfterValidator(check_order)] = (0.0, 0.0)
    """Range of the torque with which a soft foot resists turning, over its load, m. Isaac Gym has none."""
    payload: Range = (0.0, 0.0)
    """Range of kilograms added to the root."""
    centre_of_mass: Annotated[NonNegative, Field(le=1)] = 0.0
    """Greatest shift of the root's centre of mass along each axis, m."""
    stiffness: PositiveRange = (1.0, 1.0)
    """Range of a factor on every joint's kp."""
    damping: PositiveRange = (1.0, 1.0)
    """Range of a factor on every joint's kd."""
    strength: PositiveRange = (1.0, 1.0)
    """Range of a factor on the motors' torque, their limit included."""
    joint_offset: Annotated[NonNegative, Field(le=1)] = 0.0
    """Greatest error in each joint's zero, rad."""
    delay: Annotated[tuple[Delay, Delay], AfterValidator(check_order)] = (0.0, 0.0)
    """Range of seconds from sensing to acting."""
    sensor_noise: Factor = 0.0
    """1 is noise of 0.1 rad/s on the gyroscope, 0.025 on gravity, 0.005 rad on angles and 0.5 rad/s on rates."""
    push: Annotated[NonNegative, Field(le=20)] = 0.0
    """Greatest change of horizontal velocity in a push, m/s."""
    push_seconds: Positive = 4.0
    """Mean time between pushes."""
    map_noise: Annotated[NonNegative, Field(le=1)] = 0.0
    """With policy.sees_ground: the standard deviation of each height, m."""
    map_delay: Annotated[NonNegative, Field(le=1)] = 0.0
    """Greatest age, s, of the place that the map is read at."""
    map_shift: Annotated[NonNegative, Field(le=1)] = 0.0
    """Greatest shift of the whole map along each axis, m."""
    map_holes: Share = 0.0
    """Greatest share of its heights that are unknown."""
    map_lost_share: Share = 0.0
    """Share of the robots that have no map at all."""


class ActuatorSettings(Settings):
    realistic: bool = False
    """Train and evaluate with the actuator model: the spec's joint friction, and torque that falls with speed."""
    deployed_gains: bool = False
    """Start from the spec's deployed_kp and deployed_kd, where it has them."""
    kp: Annotated[dict[str, PositiveFactor], BeforeValidator(as_patterns)] | None = None
    """Stiffness, N m/rad: one number, or by a part or pattern of the joints' names, as {calf: 40, F*_hip: 20}."""
    kd: Annotated[dict[str, Factor], BeforeValidator(as_patterns)] | None = None
    """Damping, N m s/rad, given in the same way. Later patterns win, and other joints keep the spec's."""
    friction: Annotated[dict[str, Factor], BeforeValidator(as_patterns)] | None = None
    """Joint friction of the actuator model, N m, given in the same way."""


class TerrainSettings(Settings):
    """A kind's size is what each level adds. Its share weighs it against the other kinds, and 0 leaves it out."""

    levels: Annotated[Whole, Field(le=10)] = 0
    """The curriculum's top level. 0 is a flat floor."""
    slope: Annotated[Positive, Field(le=6)] = 3.75
    """Degrees of slope for each level."""
    slope_share: NonNegative = 2.0
    """Of slopes, up and down."""
    step: PerLevel = 0.02
    """Height of a stair for each level, m."""
    tread: Annotated[Number, Field(ge=0.15, le=0.6)] = 0.3
    """Depth of a stair, m."""
    steps: Annotated[Count, Field(le=12)] = 6
    """Stairs in a flight."""
    stairs_share: NonNegative = 2.0
    """Of stairs, up and down."""
    bump: PerLevel = 0.015
    """Height of the bumps of rough ground for each level, m."""
    rough_share: NonNegative = 1.0
    """Of rough ground."""
    kerb: PerLevel = 0.02
    """Height of a kerb for each level, m."""
    kerbs_share: NonNegative = 0.5
    """Of kerbs."""
    box: PerLevel = 0.015
    """Difference in height between boxes for each level, m."""
    boxes_share: NonNegative = 0.5
    """Of a floor of boxes."""
    gap: PerLevel = 0.02
    """Width of a gap for each level, m, on top of 8 cm."""
    gaps_share: NonNegative = 0.0
    """Of gaps, which only a policy that sees the ground can cross."""
    spacing: Annotated[Number, Field(ge=0.4, le=2)] = 0.9
    """Width of a box, and the distance from one kerb or gap to the next, m."""
    file: str | None = None
    """A height image or a mesh, which becomes the kind own. It has its full height at the top level."""
    own_width: Positive = 8.0
    """The longer side of that image, m."""
    own_height: Positive = 0.3
    """From its darkest to its brightest, m."""
    own_up_axis: Literal["y", "z"] | None = None
    """Of that mesh. null takes Y for glTF, and Z for the others."""
    own_share: NonNegative = 6.0
    """Of that file, if there is one."""

    @model_validator(mode="after")
    def _check_kinds(self) -> Self:
        shares = [x for name, x in self if name.endswith("_share") and (self.file or name != "own_share")]
        if self.levels and not any(shares):
            raise ValueError("every kind's share is 0. Raise one, or set levels to 0")
        if self.file and not self.levels:
            raise ValueError("a file is given, but levels is 0, which is a flat floor. Add --terrain.levels 5")
        return self


class StressSettings(Settings):
    """The hardships of ``eval --stress``."""

    friction: Annotated[tuple[Positive, ...], BeforeValidator(as_list), Field(max_length=16)] = (0.6, 0.4, 0.25)
    """Frictions of the floor."""
    payload: Annotated[tuple[NonNegative, ...], BeforeValidator(as_list), Field(min_length=1, max_length=16)] | None = (
        None
    )
    """Kilograms on the root. null takes about 7, 20 and 40% of the robot's mass."""
    delay: Annotated[tuple[Delay, ...], BeforeValidator(as_list), Field(max_length=16)] = (0.01, 0.02, 0.04)
    """Seconds from sensing to acting."""
    push: Annotated[tuple[NonNegative, ...], BeforeValidator(as_list), Field(max_length=16)] = (0.5, 1.0, 1.5)
    """Changes of horizontal velocity, m/s, every 2 s in a random direction."""
    terrain: Annotated[tuple[Annotated[Count, Field(le=10)], ...], BeforeValidator(as_list), Field(max_length=10)] = (
        1,
        2,
        4,
    )
    """Levels of terrain."""
    actuators: bool = True
    """Try the actuator model: joint friction, and torque that falls with speed."""


class CommandSettings(Settings):
    forward: Speeds = (0.0, 1.8)
    """Range of forward speeds, m/s."""
    sideways: Speeds = (-0.3, 0.3)
    """Range of leftward speeds, m/s."""
    yaw_rate: Speeds = (-1.0, 1.0)
    """Range of turning rates, rad/s."""
    stand_share: Share = 0.1
    """Share of commands that are zero."""
    uniform: bool = False
    """Draw all three parts of every command, as legged_gym does. Otherwise many are straight lines, or on the spot."""
    limit_share: Annotated[NonNegative, Field(le=0.9)] = 0.0
    """Share of the drawn speeds and rates that are at an end of their range, as from a stick at full tilt."""
    steps_on_the_spot: bool = False
    """Keep stepping at a zero command, as a biped on point feet must."""
    hold_seconds: Positive = 6.0
    """Mean time between changes of command."""
    acceleration: Annotated[Number, Field(ge=0.01, le=1000)] | None = 2.0
    """The policy eases a change of command in at this many m/s^2, and twice as many rad/s^2. null takes it at once."""
    stopping_seconds: Annotated[NonNegative, Field(le=10)] = 0.0
    """With acceleration: the end of a stop fades with this time constant, which leaves a biped a last step or two."""
    match_among: Annotated[Count, Field(le=1024)] = 32
    """A command is shown by the nearest of this many pieces of clips, drawn by weight. More match it more closely."""
    match_turning: Annotated[Number, Field(ge=0.01, le=10)] = 0.3
    """In that match, and in the stride clock's, a yaw rate of 1 rad/s counts as this many m/s."""
    source: str | None = None
    """A registered command source, to draw moving commands from. The ranges still say what is evaluated."""

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        return {"forward": self.forward, "sideways": self.sideways, "yaw_rate": self.yaw_rate}


class RewardSettings(Settings):
    kernel: Literal["peaked", "gaussian"] = "peaked"
    """Of the velocity's error. gaussian is legged_gym's, with one term for forward and sideways speed together."""
    speed_tolerance: Positive = 0.25
    """Speed error, m/s, at which that reward falls to 1/e."""
    yaw_rate_tolerance: Positive = 0.5
    """Yaw rate error, rad/s, at which that reward falls to 1/e."""
    yaw_rate_weight: Share = 0.3
    """The yaw rate's share of the task reward. Speed has the rest."""
    smoothing_seconds: NonNegative = 0.4
    """Time constant of the velocity that is compared with the command, so that a gait may sway."""
    progress: bool = True
    """Scale the task reward by the share of the commanded speed that is reached, so that it is nowhere flat."""
    tapping_weight: Factor = 0.8
    """Cost of a foot that lands just after it lifted, or lifts just after it landed."""
    flight_weight: Share = 0.0
    """With a reference gait or clip: the share of the task reward that is lost by staying down where it leaps."""
    haste_weight: Factor = 0.0
    """With get_up: the cost of moving fast or straining the motors while down. It grows as the robot learns."""
    miss_weight: Share = 0.9
    """The share of the task reward that is lost by missing a command by 1 m/s or 1 rad/s; less in proportion."""
    smoothness_weight: Factor = 0.35
    """Weight of the penalty target_smoothness: the joint targets' squared second difference, rad^2."""
    terms: dict[str, Number] = Field(default_factory=dict)
    """Built-in or registered reward terms and their weights, added to the task reward. A penalty's is negative."""
    late_terms: dict[str, Number] = Field(default_factory=dict)
    """Further weights, which grow from 0 over noise.iterations. A heavy penalty then lets walking come first."""

    @property
    def weights(self) -> dict[str, float]:
        """Of every term in use, before the late ones grow."""
        smoothness = {"target_smoothness": -self.smoothness_weight} if self.smoothness_weight else {}
        return dict.fromkeys(self.late_terms, 0.0) | smoothness | self.terms


class TrackSettings(Settings):
    """For the task track."""

    reward: Literal["weighted", "adversarial"] = "weighted"
    """weighted sums fixed terms of the errors. adversarial has a discriminator weigh the same errors (ADD)."""
    lead_in_seconds: Annotated[Number, Field(ge=0.4, le=10)] | None = None
    """From rest to the clip's first frame. null takes 1.2 to 3, by the speed that the clip starts at."""
    speeds: Annotated[
        tuple[Annotated[Number, Field(ge=0.5, le=2)], ...], BeforeValidator(as_list), Field(max_length=8)
    ] = (0.8, 1.2)
    """With several clips: copies of them at these tempos are practised too, as are mirror images with mirror."""
    starts_lying: bool = True
    """A clip that begins on the floor is performed from there. false gives it a lead-in from standing."""
    sees_time: bool = False
    """For one clip: show the actor the time, in place of the coming poses. Such a policy performs no other clip."""
    start_from: str | None = None
    """A tracker that serves as init if none is given. auto takes a shipped one that fits, and null takes none."""


class GaitSettings(Settings):
    """For a biped in the task velocity."""

    reference: bool = False
    """Show the actor the clips' gait, steered to the command, in place of a stride clock. Its actions add to that."""
    weight: Share = 0.5
    """The share of the task reward that is for being near that reference. Following the command has the rest."""
    lift: Annotated[NonNegative, Field(le=0.4)] = 0.08
    """The least that its feet lift, as a share of the standing height. Lower steps of the clips are raised."""
    straighten: Annotated[NonNegative, Field(le=0.5)] = 0.18
    """Radians by which its planted knees are straighter than the clips' in a walk, and at most by two fifths."""
    start_from: str | None = None
    """A walker or tracker that serves as init if none is given. auto takes a shipped one that fits, and null none."""


class AmpSettings(Settings):
    discriminator: bool = True
    """false gives no style reward and trains no discriminator, and keeps the warm start and the clock."""
    frames: Annotated[Count, Field(le=64)] = 4
    """Frames in a window."""
    spacing: Annotated[Count, Field(le=64)] = 3
    """Control steps between a window's frames."""
    features: Annotated[tuple[str, ...], BeforeValidator(as_list), Field(min_length=1)] = (
        "height",
        "gravity",
        "joint_pos",
        "feet",
        "clearance",
    )
    """Of a frame: height, gravity, lin_vel, ang_vel, joint_pos, joint_vel, feet, clearance, hands, or your own."""
    key_bodies: Annotated[tuple[str, ...], BeforeValidator(as_list), Field(max_length=64)] = ()
    """Links, or roles such as left_elbow, whose places in the root frame a frame also holds."""
    conditioned: bool = True
    """Show the discriminator the command too, and pair each command with the clips nearest in velocity."""
    stretch_clips: bool = True
    """Also learn from the clips' steady gaits, stretched to the commands that they do not show. Not for flat feet."""
    mend_clips: bool = True
    """With stretch_clips: take the skate out of stretched gaits, and add a mended copy of each gait that has any."""
    adapt_clips: bool = True
    """With policy.sees_ground and a stride clock: also learn from the clips' gait as it would step over the terrain."""
    hidden: Layers = (256, 128)
    """The discriminator's layer widths."""
    spectral_norm: bool = False
    """Spectral normalisation on every layer."""
    gradient_penalty: Factor = 1.0
    """Weight of the squared gradient at clip samples."""
    weight_decay: Factor = 1e-4
    """Weight of the squared weights of all layers."""
    output_penalty: Factor = 0.01
    """Weight of the squared weights of the output layer."""
    learning_rate: Positive = 5e-4
    """Of the discriminator's own Adam."""
    updates: Count = 3
    """Discriminator steps an iteration."""
    batch_size: Annotated[Count, Field(le=1_000_000)] = 512
    """Windows of each kind, clip and policy, in a step."""
    replay_size: Annotated[Whole, Field(le=10_000_000)] = 30_000
    """Past policy windows that are kept. 0 turns replay off."""
    replay_share: Share = 0.5
    """Share of a step's policy windows that come from the replay."""
    reward_coef: Factor = 1.0
    """The greatest style reward."""
    standardize_reward: bool = True
    """Reward a window by how it scores beside the policy's other windows, so that the reward is never flat."""
    blend: Literal["lerp", "additive"] = "lerp"
    """lerp is (1 - task_weight) style + task_weight task; additive is task control_dt + style_scale style."""
    task_weight: Share = 0.55
    """For lerp. 1 trains on the task reward alone, with no warm start or clock."""
    style_scale: NonNegative = 0.02
    """For additive. 0 trains on the task reward alone, with no warm start or clock."""
    ramp_iterations: Whole = 200
    """Iterations over which the style reward grows from a quarter of its weight, so that walking comes first."""

    @property
    def span(self) -> int:
        """Control steps that a window covers, its last included."""
        return (self.frames - 1) * self.spacing + 1

    @property
    def uses_style(self) -> bool:
        return self.reward_coef * (1 - self.task_weight if self.blend == "lerp" else self.style_scale) > 0


class PolicySettings(Settings):
    hidden: Layers = (128, 128)
    """The actor's layer widths."""
    critic_hidden: Layers = (128, 128)
    """The critic's layer widths."""
    activation: Literal["relu", "elu", "tanh", "swish"] = "relu"
    """Of actor and critic."""
    history: Annotated[Count, Field(le=64)] = 2
    """Sensor frames that the actor sees, the present one included."""
    observations: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    """Registered observations that the actor also sees."""
    sees_ground: bool = False
    """Give the actor a height map. Its file then has the input heights."""
    clock: bool = True
    """Give the actor a stride clock that ticks at the clips' cadence."""
    estimates_velocity: bool = False
    """Show the critic the velocity's error, and train the actor's first layer to estimate that from its sensors."""
    action_scale: PositiveFactor = 0.3
    """Radians of joint target per unit of action."""
    fallen_action_scale: PositiveFactor | None = None
    """The same for a robot that lies on its side or back, which has to reach further. null keeps action_scale."""
    picks_a_side: bool = False
    """Give a fallen actor an input that its mirror image lacks. A symmetric one cannot roll off its back."""
    action_limit: Annotated[Positive, Field(le=1e38)] = 5.0
    """Bound on each action."""
    bound: Literal["clip", "tanh"] = "clip"
    """Samples are always clipped to the limit. tanh also squashes the mean into it."""
    clip_targets: bool = True
    """Keep the joint targets within the joints' ranges, in training and in the exported policy."""
    averaging: Annotated[Number, Field(ge=0, lt=1)] = 0.995
    """Decay, per iteration, of the average of the actor that is evaluated and exported. 0 takes the latest."""


class NoiseSettings(Settings):
    kind: Literal["learned", "state_dependent", "fixed", "scheduled"] = "scheduled"
    """Where the standard deviation of exploration comes from."""
    std: PositiveFactor = 0.35
    """Its value at the start, in units of action."""
    floor: Positive = 0.08
    """The least that a learned one can be, and where a scheduled one ends."""
    iterations: Count = 600
    """How long a scheduled one takes to fall."""

    @model_validator(mode="after")
    def _check_floor(self) -> Self:
        if self.kind != "fixed" and self.floor >= self.std:
            raise ValueError(f"floor ({self.floor}) must be below std ({self.std}). Lower the floor")
        return self


class PpoSettings(Settings):
    steps: Annotated[Count, Field(le=4096)] = 6
    """Control steps per environment in an iteration."""
    epochs: Count = 4
    """Passes over an iteration's samples."""
    mini_batches: Count = 4
    """Parts of each pass."""
    learning_rate: Positive = 5e-4
    """At the start; it then adapts to hold kl_target."""
    kl_target: Positive | None = 0.08
    """KL divergence to aim for in an iteration. null keeps the learning rate fixed."""
    gamma: Annotated[Number, Field(gt=0, lt=1)] = 0.97
    """Discount per step."""
    gae_lambda: Share = 0.8
    """Lambda of the advantage estimate."""
    clip: Annotated[Number, Field(gt=0, lt=0.6)] = 0.3
    """PPO's epsilon."""
    entropy: NonNegative = 0.0
    """Weight of the entropy bonus."""
    value_loss: Literal["squared", "huber"] = "squared"
    """The critic's loss."""
    max_grad_norm: Positive = 1.0
    """Gradient clipping, for actor and critic apart."""


class ModelSettings(Settings):
    """For the learner model."""

    steps: Annotated[Count, Field(le=4096)] = 4
    """Real control steps per environment in an iteration."""
    hidden: Layers = (512, 512)
    """The world model's layer widths."""
    updates: Annotated[Count, Field(le=1000)] = 2
    """Of the world model, in an iteration."""
    batch_size: Annotated[Count, Field(le=1_000_000)] = 256
    """Windows of real steps in such an update."""
    window: Annotated[Count, Field(le=32)] = 4
    """Steps in a window, over which the model is fed its own output."""
    replay_size: Annotated[Count, Field(le=100_000_000)] = 200_000
    """Real steps that each rank keeps for that."""
    learning_rate: Positive = 1.5e-3
    """Of the world model."""
    horizon: Annotated[Count, Field(le=256)] = 20
    """Steps of an imagined rollout. Each environment gives one in an iteration."""
    gamma: Annotated[Number, Field(gt=0, lt=1)] = 0.98
    """Discount per step."""
    trace: Share = 0.95
    """Lambda of the imagined return, for each step. 0 leans on the critic at once, and 1 only at the horizon."""
    value_gradient: Share = 0.4
    """The share of the critic's gradient that reaches the actor. With all of it, the actor exploits its errors."""
    policy_learning_rate: Positive = 1e-3
    """Of actor and critic."""
    annealing_iterations: Count = 6000
    """By then the learning rates have fallen to a tenth. They begin to fall after three eighths of that."""


class TrustRegionSettings(Settings):
    enabled: bool = False
    """Give each sample its own clipping range, from a bound on KL divergence."""
    direction: Literal["new_old", "old_new"] = "new_old"
    """KL(new || old) or KL(old || new)."""
    std: Literal["free", "shared"] = "free"
    """Whether the bound lets the standard deviation move, or holds it."""
    delta: Annotated[Positive, Field(le=1)] | None = None
    """The bound. null derives it from ppo.clip."""


class WarmStartSettings(Settings):
    steps: Whole = 1000
    """Steps of behavior cloning before PPO, or first updates of a world model. 0 turns the warm start off."""
    weight: Factor = 1.0
    """Weight of the behavior cloning loss in PPO's first iteration."""
    fade_iterations: Whole = 350
    """Iterations over which that weight falls to zero."""


class EvalSettings(Settings):
    interval: Whole = 100
    """Iterations between evaluations. 0 evaluates only at the end."""
    commands: Annotated[tuple[tuple[Speed, Speed, Speed], ...], Field(min_length=1, max_length=256)] | None = None
    """Rows of [forward, sideways, yaw rate]. null spreads them over the ranges that are trained."""
    episodes: Annotated[Count, Field(le=256)] = 6
    """Episodes per command in the last evaluation. Those on the way have one."""
    course_speed: Annotated[Positive, Field(le=100)] | None = None
    """Of the course of sudden stops and turns, m/s, within the trained range. null takes the top speed."""
    style_speed: Speed | None = None
    """At which each style is changed for each other, m/s. null takes the middle of the forward range."""
    max_jitter: Positive = 0.025
    """To pass: the most that the joint targets may carry above 10 Hz, rad RMS."""
    max_joint_error: Positive = 0.15
    """To pass in tracking: the most that the joints may be off, rad RMS. It is also at most 60% of a statue's error."""
    min_lift: NonNegative | None = None
    """To pass: the least that every foot must lift, m. null goes by the robot's size, and by what the clips show."""
    min_level: Annotated[Whole, Field(le=10)] | None = None
    """To pass on terrain: the level up to which every kind must be crossed. null takes two thirds of terrain.levels."""
    delay: Delay = 0.0
    """Seconds from sensing to acting, in evaluation."""
    video: bool = False
    """Record 8 s at each evaluation, into the run's videos/ folder. That takes about half a minute in software."""
    physics_dt: Annotated[Number, Field(ge=1e-4)] = 0.002
    """Longest physics step, s. Never more than half of physics.dt."""


class UntilPassedSettings(Settings):
    """With no other limit, training ends at the first evaluation that passes the exam."""

    min_iterations: Whole = 200
    """With no other limit, training ends once the exam is passed, but not before this. See env.schedule_envs."""
    max_iterations: Count = 2000
    """The cap on that."""


class ThreadSettings(Settings):
    physics: Annotated[Count, Field(le=1024)] | None = None
    """null takes this rank's share of the cores that the job may use."""
    learner: Annotated[Count, Field(le=1024)] | None = None
    """null takes half of those, up to 8, for the actor, and as many for the critic and the discriminator."""


class CheckpointSettings(Settings):
    interval_seconds: Positive = 60.0
    """Time between checkpoints."""
    keep: Count = 2
    """How many of the newest are kept, besides the best."""


class RankSettings(Settings):
    timeout_seconds: Annotated[Number, Field(ge=1, le=86_400)] = 120.0
    """How long ranks wait for one that has stalled, once training has begun."""


class WandbSettings(Settings):
    project: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    """Also log to this project in Weights & Biases."""
    offline: bool = False
    """Keep those logs in the run folder, for wandb sync."""


@dataclass(frozen=True)
class EngineSettings:
    """The sections that a physics engine is made from."""

    name: str
    device: str
    threads: int | None
    control_dt: float
    physics: PhysicsSettings
    realistic_actuators: bool
    finest_dt: float
    evaluation_delay: float

    @property
    def training_dt(self) -> float:
        return self.control_dt / self.physics.decimation if self.physics.decimation else self.physics.dt

    @property
    def evaluation_dt(self) -> float:
        """Always finer than training's physics, which would flatter."""
        return min(self.finest_dt, min(self.training_dt, self.control_dt) / 2)


class Experiment(Settings):
    robot: str
    """A built-in name or a spec file."""
    motions: Annotated[tuple[str, ...], BeforeValidator(as_list), Field(min_length=1)]
    """Files, folders, catalogue names or synthetic:GAIT. STYLE=SOURCE names a style, and SOURCE@2 doubles a weight."""
    styles: Annotated[tuple[Style, ...], BeforeValidator(as_list)] = ()
    """Labels of clips, to serve as styles. Clips with other labels are left out."""
    init: str | None = None
    """A trained run, or pretrained:go2, whose networks and settings to start from. It is only read."""
    task: str = "velocity"
    """What the policy is asked to do. velocity follows a commanded speed and yaw rate, and track performs clips."""
    learner: str = "ppo"
    """ppo, or model, which follows the gradient of rollouts that are imagined in a learned world model."""
    sim: str = "mujoco"
    """The physics engine: mujoco, pybullet, warp or isaacgym."""
    device: Device = "auto"
    """Where the learner runs: cpu, cuda or cuda:N. auto takes the engine's GPU, if it is on one."""
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    """Of the hidden layers in updates. auto takes bf16 on a CPU that computes in it."""
    cuda_graphs: bool = False
    """With the learner on a GPU: replay the update, and each step's work around the physics, as CUDA graphs."""
    seed: Whole = 0
    """Of every random choice."""
    max_minutes: Positive | None = None
    """Bounds this call's training. With no limit at all, training goes on until the exam is passed."""
    max_total_minutes: Positive | None = None
    """Bounds the whole run's training, across resumes."""
    max_iterations: Count | None = None
    """Bounds the whole run, across resumes."""
    robust: bool = False
    """Train for deployment: domain randomization, the actuator model, deployed gains and a longer history."""
    get_up: bool = False
    """For the task velocity: also learn to get up from any fall, and then to follow the command."""
    mirror: bool = True
    """Also learn from the mirror images of clips and of experience."""
    commands_from_clips: bool = False
    """Narrow the commands to the velocities that the clips show."""
    read: ReadSettings = ReadSettings()
    retarget: RetargetSettings = RetargetSettings()
    synthetic: SyntheticSettings = SyntheticSettings()
    env: EnvSettings = EnvSettings()
    physics: PhysicsSettings = PhysicsSettings()
    actuators: ActuatorSettings = ActuatorSettings()
    randomization: RandomizationSettings = RandomizationSettings()
    terrain: TerrainSettings = TerrainSettings()
    commands: CommandSettings = CommandSettings()
    reward: RewardSettings = RewardSettings()
    gait: GaitSettings = GaitSettings()
    track: TrackSettings = TrackSettings()
    amp: AmpSettings = AmpSettings()
    policy: PolicySettings = PolicySettings()
    noise: NoiseSettings = NoiseSettings()
    ppo: PpoSettings = PpoSettings()
    model: ModelSettings = ModelSettings()
    trust_region: TrustRegionSettings = TrustRegionSettings()
    warm_start: WarmStartSettings = WarmStartSettings()
    eval: EvalSettings = EvalSettings()
    until_passed: UntilPassedSettings = UntilPassedSettings()
    stress: StressSettings = StressSettings()
    threads: ThreadSettings = ThreadSettings()
    checkpoint: CheckpointSettings = CheckpointSettings()
    ranks: RankSettings = RankSettings()
    wandb: WandbSettings = WandbSettings()

    @model_validator(mode="after")
    def _check_styles(self) -> Self:
        if len(self.style_names) > MAX_STYLES:
            raise ValueError(f"{len(self.style_names)} styles are past the limit of {MAX_STYLES}. Name fewer")
        return self

    @property
    def style_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.styles, *filter(None, map(style_of, self.motions))]))

    @property
    def engine(self) -> EngineSettings:
        return EngineSettings(
            name=self.sim,
            device=self.device,
            threads=self.threads.physics,
            control_dt=self.env.control_dt,
            physics=self.physics,
            realistic_actuators=self.actuators.realistic,
            finest_dt=self.eval.physics_dt,
            evaluation_delay=self.eval.delay,
        )


def check_engine_name(name: str) -> None:
    if name not in ENGINES:
        raise LeggedAmpError(f"There is no engine '{name}'. {suggest(name, ENGINES)}")
