"""The robot spec file: what a URDF or MJCF does not say."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from pydantic import Field, NonNegativeFloat, PositiveFloat

from legged_amp.catalogue.downloads import fetch_set
from legged_amp.configs.documents import Settings, validate
from legged_amp.configs.yaml_files import read_mapping
from legged_amp.errors import LeggedAmpError, check_format_version, suggest
from legged_amp.paths import check_path
from legged_amp.robots.model import FULL_TORQUE_SHARE, MOST_CORNERS, NO_TURN, Collider, Quaternion, Vector

SPEC_FORMAT_VERSION = 1
_BUILT_IN = Path(__file__).parent / "specs"
DOWNLOAD_PREFIX = "download://"
_PACKAGE_PREFIX = "package://example-robot-data/"


class JointSpec(Settings):
    name: str
    default: float
    """Angle in the standing pose, rad."""
    kp: PositiveFloat
    kd: NonNegativeFloat
    armature: NonNegativeFloat = 0.01
    """Rotor inertia as the joint feels it, kg m^2."""
    effort_limit: PositiveFloat | None = None
    """N m, in place of the model's."""
    velocity_limit: PositiveFloat | None = None
    """rad/s, in place of the model's. In the actuator model, no torque is left at this speed."""
    full_torque_share: float = Field(default=FULL_TORQUE_SHARE, ge=0, le=0.9)
    """The share of that speed up to which the torque is full."""
    friction: NonNegativeFloat = 0.0
    """N m, in the actuator model."""
    deployed_kp: PositiveFloat | None = None
    deployed_kd: NonNegativeFloat | None = None
    """The gains that the real robot is run with, if they are not kp and kd."""
    mirror: str | None = None
    """Its twin on the other side, after a minus if that turns the other way. By default the geometry tells."""


class FootSpec(Settings):
    name: str
    link: str
    pos: Vector = (0, 0, 0)
    """The centre of the foot in the link's frame, unless it has corners."""
    radius: PositiveFloat
    corners: list[Vector] = Field(default_factory=list, max_length=MOST_CORNERS)
    """For a flat sole: the centres of its spheres, in the link's frame."""


class ColliderSpec(Collider):
    link: str
    pos: Vector = (0, 0, 0)
    quat: Quaternion = NO_TURN


class RobotSpec(Settings):
    format_version: int
    name: str
    model: str
    """A URDF or MJCF file, relative to the spec."""
    joints: list[JointSpec] = Field(min_length=1)
    fixed: list[str] = Field(default_factory=list)
    """Joints of the model that this version of the robot lacks. They are held at 0."""
    feet: list[FootSpec] = Field(min_length=1)
    colliders: list[ColliderSpec] | None = None
    """If given, these stand in for all of the model's."""
    without_colliders: list[str] = Field(default_factory=list)
    """Links whose bodies touch nothing, so that a policy cannot lean on them."""
    roles: dict[str, str] = Field(default_factory=dict)


def built_in_robots() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.yaml"))


@cache
def built_in_spec(name: str) -> RobotSpec:
    return read_spec(find_spec(name))


def robots_to_guess() -> list[str]:
    """For a clip that names none: not one that needs a download, nor a version that a count of joints cannot tell."""
    specs = {name: built_in_spec(name) for name in built_in_robots()}
    return [name for name, spec in specs.items() if not spec.fixed and not spec.model.startswith(DOWNLOAD_PREFIX)]


def find_spec(robot: str) -> Path:
    """The spec file for a built-in name or a path."""
    if robot in built_in_robots():
        return _BUILT_IN / f"{robot}.yaml"
    if not (path := check_path(robot)).exists():
        raise LeggedAmpError(f"{robot}: neither a built-in robot nor a spec file. {suggest(robot, built_in_robots())}")
    return path


def read_spec(path: Path) -> RobotSpec:
    document = read_mapping(path)
    check_format_version(path, document.get("format_version"), SPEC_FORMAT_VERSION)
    if (base := document.pop("base", None)) is None:
        return validate(RobotSpec, document, path)
    if base not in built_in_robots():
        raise LeggedAmpError(f"{path}: its 'base' is not a built-in robot. {suggest(str(base), built_in_robots())}")
    spec = validate(RobotSpec, built_in_spec(base).model_dump(exclude={"name"}) | document, path)
    moving = [joint for joint in spec.joints if "joints" in document or joint.name not in spec.fixed]
    return spec.model_copy(update={"joints": moving})


def find_model(reference: str, folder: Path) -> Path:
    if reference.startswith(_PACKAGE_PREFIX):
        return _package_folder() / reference.removeprefix(_PACKAGE_PREFIX)
    if reference.startswith(DOWNLOAD_PREFIX):
        name, _, file_name = reference.removeprefix(DOWNLOAD_PREFIX).partition("/")
        return fetch_set(name) / file_name
    return folder / Path(reference).expanduser()


def refer_to_model(path: Path, folder: Path | None = None) -> str:
    """So that it is still found when ``folder`` moves with the model, or to a machine with the same packages."""
    path = path.resolve()
    for base, prefix in ((_package_folder(), _PACKAGE_PREFIX), (folder, "")):
        if base and path.is_relative_to(base.resolve()):
            return prefix + path.relative_to(base.resolve()).as_posix()
    return str(path)


def _package_folder() -> Path:
    return Path(str(distribution("example-robot-data").locate_file("cmeel.prefix/share/example-robot-data")))
