"""A profile says which joints of a skeleton play which roles."""

import re
from functools import cache
from pathlib import Path

from legged_amp.configs.documents import Settings, validate
from legged_amp.configs.yaml_files import format_yaml, read_mapping
from legged_amp.errors import LeggedAmpError, check_format_version, suggest
from legged_amp.motion_data.paths import check_path
from legged_amp.retargeting.performer import BIPED_ROLES, QUADRUPED_ROLES, Performer, chain_length
from legged_amp.retargeting.skeletons.skeleton import Skeleton
from legged_amp.robots.model import Vector
from legged_amp.robots.roles import SIDES

PROFILE_FORMAT_VERSION = 1
_BUILT_IN = Path(__file__).parent / "profiles"
_USUAL_WORDS = {
    "hip": "upleg|upperleg|legupper|thigh|hip|femur",
    "knee": "knee|shin|calf|lowerleg|tibia|(?<!up)(?<!upper)leg$",
    "ankle": "ankle|foot",
    "toe": "toe|ball",
    "shoulder": "upperarm|uparm|shldr|(?<!fore)(?<!lower)arm$|shoulder",
    "elbow": "elbow|forearm|lowerarm",
    "hand": "wrist|hand",
    "foot": "toe|paw|foot",
}


class Point(Settings):
    joint: str
    offset: Vector = (0, 0, 0)
    """In the joint's frame and the file's unit."""


class Profile(Settings):
    format_version: int
    only_for: str | None = None
    """The format that it is picked for, since offsets hold for one set of axes and units."""
    roles: dict[str, str | Point | None]

    def point(self, role: str) -> Point:
        given = self.roles[role]
        return given if isinstance(given, Point) else Point(joint=given or "")


class UnknownSkeletonError(LeggedAmpError):
    def __init__(self, message: str, draft: str = "") -> None:
        super().__init__(message)
        self.draft = draft


def performer_of_skeleton(skeleton: Skeleton, format_name: str, asked: str | None, for_biped: bool) -> Performer:
    if asked:
        name, profile = asked, _load(asked)
        joints = _match(profile, skeleton)
        for role in [role for role in profile.roles if role not in joints][:1]:
            joint = profile.point(role).joint
            raise LeggedAmpError(
                f"{asked}: {role} is '{joint}', which {skeleton.origin} does not have. {suggest(joint, skeleton.names)}"
            )
    else:
        name, profile, joints = _pick(skeleton, format_name, for_biped)
    points = {role: skeleton.position(joint, profile.point(role).offset) for role, joint in joints.items()}
    end, chains = "ankle" if "left_ankle" in joints else "foot", {}
    for leg in [role.removesuffix("_hip") for role in joints if role.endswith("_hip")]:
        line = skeleton.lineage(joints[f"{leg}_{end}"])
        if joints[f"{leg}_hip"] not in line[1:]:
            raise LeggedAmpError(
                f"{name}: in {skeleton.origin}, {leg}_{end} does not hang from {leg}_hip. Correct them."
            )
        above = line[1 : line.index(joints[f"{leg}_hip"]) + 1]
        chains[leg] = [points[f"{leg}_{end}"], *map(skeleton.position, above)]
    remarks = (*skeleton.remarks, f"the profile is {name}")
    leg_length = sum(map(chain_length, chains.values())) / len(chains)
    return Performer(str(skeleton.origin), skeleton.fps, points, leg_length, False, remarks, chains)


@cache
def _built_in() -> dict[str, Profile]:
    return {path.stem: _read(path) for path in sorted(_BUILT_IN.glob("*.yaml"))}


def _load(name_or_path: str) -> Profile:
    if name_or_path not in _built_in() and not check_path(name_or_path).exists():
        raise LeggedAmpError(f"{name_or_path}: neither a profile nor a file. {suggest(name_or_path, _built_in())}")
    return _built_in().get(name_or_path) or _read(check_path(name_or_path))


def _read(path: Path) -> Profile:
    document = read_mapping(path)
    check_format_version(path, document.get("format_version"), PROFILE_FORMAT_VERSION)
    profile = validate(Profile, document, path)
    wanted = max(BIPED_ROLES, QUADRUPED_ROLES, key=lambda roles: len(profile.roles.keys() & set(roles)))
    for role in profile.roles.keys() - set(wanted):
        raise LeggedAmpError(f"{path}: there is no role '{role}' here. {suggest(role, wanted)}")
    if unmapped := [role for role in wanted if not profile.roles.get(role)]:
        raise LeggedAmpError(f"{path}: no joint is given for {', '.join(unmapped)}. Fill them in.")
    return profile


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).lower()


def _match(profile: Profile, skeleton: Skeleton) -> dict[str, int]:
    """The joints that are found, whatever their case and punctuation, under the one prefix that finds most."""
    index = {_plain(name): joint for joint, name in reversed(list(enumerate(skeleton.names)))}
    wanted = {role: _plain(profile.point(role).joint) for role in profile.roles}
    prefixes = {name.removesuffix(end) for name in index for end in wanted.values() if name.endswith(end)}
    found = [
        {role: index[prefix + name] for role, name in wanted.items() if prefix + name in index}
        for prefix in sorted(prefixes, key=lambda prefix: (len(prefix), prefix))
    ]
    return max(found, key=len, default={})


def _pick(skeleton: Skeleton, format_name: str, for_biped: bool) -> tuple[str, Profile, dict[str, int]]:
    """A profile for the other number of legs is returned too, for the caller to refuse."""
    suitable = {name: profile for name, profile in _built_in().items() if profile.only_for in (None, format_name)}
    toeless = {f"{name}, without toes": _without_toes(p) for name, p in suitable.items() if "left_toe" in p.roles}
    for name, profile in (suitable | toeless if for_biped else suitable).items():
        if len(joints := _match(profile, skeleton)) == len(profile.roles):
            return name, profile, joints
    guesses = {role: _guess(role, skeleton) for role in (BIPED_ROLES if for_biped else QUADRUPED_ROLES)}
    tree = [f"{'  ' * len(skeleton.lineage(joint))}{name!r}" for joint, name in enumerate(skeleton.names)]
    header = ["A draft, guessed from the names: check every role, and fill in each null.", "The skeleton:", *tree]
    document = {"format_version": PROFILE_FORMAT_VERSION, "roles": guesses}
    unmapped = ", ".join(role for role, joint in guesses.items() if joint is None) or "none, but all are guesses"
    raise UnknownSkeletonError(
        f"{skeleton.origin}: no profile knows this skeleton. Unmapped roles: {unmapped}.",
        "".join(f"# {line}\n" for line in header) + format_yaml(document),
    )


def _without_toes(profile: Profile) -> Profile:
    """In a BVH the foot's end site serves."""
    ends = {f"{side}_toe": f"{profile.point(f'{side}_ankle').joint} end" for side in SIDES}
    return profile.model_copy(update={"roles": profile.roles | ends})


def _guess(role: str, skeleton: Skeleton) -> str | None:
    *end, side, part = role.split("_")
    usual = _USUAL_WORDS[part]
    if end == ["front"]:
        usual = _USUAL_WORDS["shoulder"] if part == "hip" else "finger|hand|frontpaw|frontfoot"
    marks_side = rf"(?i:{side}|(?<![a-z]){side[0]}(?![a-z]))|(?<![A-Za-z]){side[0]}(?=[A-Z])"
    sided = {name: _plain(re.sub(marks_side, "", name)) for name in skeleton.names if re.search(marks_side, name)}
    found = (name for word in usual.split("|") for name, plain in sided.items() if re.search(word, plain))
    return next(found, None)
