"""The robot spec file: what a URDF does not say."""

from importlib.metadata import distribution
from pathlib import Path

from pydantic import Field, NonNegativeFloat, PositiveFloat

from legged_amp.configs.documents import Settings, read_mapping, validate
from legged_amp.errors import LeggedAmpError, check_format_version, suggest
from legged_amp.robots.model import NO_TURN, Collider, Quaternion, Vector

SPEC_FORMAT_VERSION = 1
_BUILT_IN = Path(__file__).parent / "specs"
_PACKAGE_PREFIX = "package://example-robot-data/"


class JointSpec(Settings):
    name: str
    default: float
    """Angle in the standing pose, rad."""
    kp: PositiveFloat
    kd: NonNegativeFloat
    armature: NonNegativeFloat = 0.01
    """Rotor inertia as the joint feels it, kg m^2."""


class FootSpec(Settings):
    name: str
    link: str
    """The link whose origin is the centre of the foot, unless it has corners."""
    radius: PositiveFloat
    corners: list[Vector] = Field(default_factory=list, max_length=8)
    """For a flat sole: the centres of its spheres, in the link's frame."""


class ColliderSpec(Collider):
    link: str
    pos: Vector = (0, 0, 0)
    quat: Quaternion = NO_TURN


class RobotSpec(Settings):
    format_version: int
    name: str
    urdf: str
    joints: list[JointSpec] = Field(min_length=1)
    feet: list[FootSpec] = Field(min_length=1)
    colliders: list[ColliderSpec] | None = None
    """If given, these stand in for all of the URDF's."""
    roles: dict[str, str] = Field(default_factory=dict)


def built_in_robots() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.yaml"))


def find_spec(robot: str) -> Path:
    """The spec file for a built-in name or a path."""
    if robot in built_in_robots():
        return _BUILT_IN / f"{robot}.yaml"
    if not Path(robot).exists():
        raise LeggedAmpError(f"{robot}: neither a built-in robot nor a spec file. {suggest(robot, built_in_robots())}")
    return Path(robot)


def read_spec(path: Path) -> RobotSpec:
    document = read_mapping(path)
    check_format_version(path, document.get("format_version"), SPEC_FORMAT_VERSION)
    return validate(RobotSpec, document, path)


def find_urdf(spec: RobotSpec, spec_path: Path) -> Path:
    if spec.urdf.startswith(_PACKAGE_PREFIX):
        inside = f"cmeel.prefix/share/example-robot-data/{spec.urdf.removeprefix(_PACKAGE_PREFIX)}"
        return Path(str(distribution("example-robot-data").locate_file(inside)))
    return spec_path.parent / Path(spec.urdf).expanduser()
