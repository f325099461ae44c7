"""A profile says which joints of a skeleton play which roles."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from legged_amp.configs.documents import Settings, validate
from legged_amp.configs.yaml_files import format_yaml, read_mapping
from legged_amp.errors import LeggedAmpError, check_format_version, suggest
from legged_amp.motion_data.containers.takes import told_apart
from legged_amp.motion_data.skeletons.skeleton import Skeleton, unit
from legged_amp.paths import check_path
from legged_amp.retargeting.hands import find_hand
from legged_amp.retargeting.performer import BIPED_ROLES, PALM_LEGS, QUADRUPED_ROLES, Performer, chain_length
from legged_amp.retargeting.shape_mapping import map_by_shape
from legged_amp.robots.model import Vector
from legged_amp.robots.roles import ARM_PARTS, SIDES

PROFILE_FORMAT_VERSION = 1
_BUILT_IN = Path(__file__).parent / "profiles"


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
    def __init__(self, problem: str, draft: str = "") -> None:
        super().__init__(f"{problem} `legged-amp retarget` writes a draft profile for it.")
        self.problem, self.draft = problem, draft


def performer_of_skeleton(skeleton: Skeleton, format_name: str, asked: str | None, for_biped: bool) -> Performer:
    if asked:
        name, profile = asked, _load(asked)
        joints = _match(profile, skeleton)
        for role in [role for role in profile.roles if role not in joints][:1]:
            joint = profile.point(role).joint
            raise LeggedAmpError(
                f"{asked}: {role} is '{joint}', which {skeleton.origin} does not have. {suggest(joint, skeleton.names)}"
            )
    elif known := _pick(skeleton, format_name, for_biped):
        name, profile, joints = known
    else:
        return _performer_by_shape(skeleton, for_biped)
    return _performer(skeleton, profile, joints, name, f"the profile is {name}")


def _performer_by_shape(skeleton: Skeleton, for_biped: bool) -> Performer:
    places, names = map_by_shape(skeleton), told_apart(skeleton.names)
    wanted = BIPED_ROLES if ("left_hip" in places if places else for_biped) else QUADRUPED_ROLES
    roles: dict[str, Any] = dict.fromkeys(wanted)
    for role, place in places.items():
        roles[role] = (
            {"joint": names[place.joint], "offset": list(place.offset)} if any(place.offset) else names[place.joint]
        )
    document = {"format_version": PROFILE_FORMAT_VERSION, "roles": roles}
    tree = [f"{'  ' * len(skeleton.lineage(joint))}{name!r}" for joint, name in enumerate(names)]
    header = ["Mapped by the skeleton's shape. Check each role, fill in any null, and give this file as --profile."]
    draft = "".join(f"# {line}\n" for line in [*header, "The skeleton:", *tree]) + format_yaml(document)
    if unmapped := [role for role in wanted if role not in places]:
        raise UnknownSkeletonError(
            f"{skeleton.origin}: no profile knows this skeleton, and its shape does not show two legs and two arms, "
            f"or four legs. Unmapped roles: {', '.join(unmapped)}.",
            draft,
        )
    joints = {role: places[role].joint for role in wanted}
    mapping = ", ".join(f"{role} {names[joint]!r}" for role, joint in joints.items())
    remark = f"no profile knows this skeleton, so it is mapped by its shape (--profile sets another): {mapping}"
    performer = _performer(skeleton, validate(Profile, document, skeleton.origin), joints, skeleton.origin, remark)
    return replace(performer, mapped_profile=draft)


def _performer(skeleton: Skeleton, profile: Profile, joints: dict[str, int], name: object, remark: str) -> Performer:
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
    leg_length = sum(map(chain_length, chains.values())) / len(chains)
    hands = {}
    for side in SIDES if end == "ankle" else ():
        shoulder, elbow, wrist = (joints[f"{side}_{part}"] for part in ARM_PARTS)
        ahead = unit(points[f"{side}_toe"] - points[f"{side}_ankle"])
        if directions := find_hand(skeleton, shoulder, elbow, wrist, ahead):
            hands[side] = [points[f"{side}_hand"] + PALM_LEGS * leg_length * direction for direction in directions]
    return Performer(
        str(skeleton.origin),
        skeleton.fps,
        points,
        leg_length,
        False,
        (*skeleton.remarks, remark),
        chains,
        skeleton.may_drift,
        hands=hands,
    )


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
    exact = {name: joint for joint, name in enumerate(told_apart(skeleton.names))}
    if all(profile.point(role).joint in exact for role in profile.roles):
        return {role: exact[profile.point(role).joint] for role in profile.roles}
    index = {_plain(name): joint for joint, name in reversed(list(enumerate(skeleton.names)))}
    wanted = {role: _plain(profile.point(role).joint) for role in profile.roles}
    prefixes = {name.removesuffix(end) for name in index for end in wanted.values() if name.endswith(end)}
    found = [
        {role: index[prefix + name] for role, name in wanted.items() if prefix + name in index}
        for prefix in sorted(prefixes, key=lambda prefix: (len(prefix), prefix))
    ]
    return max(found, key=len, default={})


def _pick(skeleton: Skeleton, format_name: str, for_biped: bool) -> tuple[str, Profile, dict[str, int]] | None:
    """A profile for the other number of legs is returned too, for the caller to refuse."""
    suitable = {name: profile for name, profile in _built_in().items() if profile.only_for in (None, format_name)}
    toeless = {f"{name}, without toes": _without_toes(p) for name, p in suitable.items() if "left_toe" in p.roles}
    for name, profile in (suitable | toeless if for_biped else suitable).items():
        if len(joints := _match(profile, skeleton)) == len(profile.roles):
            return name, profile, joints
    return None


def _without_toes(profile: Profile) -> Profile:
    """In a BVH the foot's end site serves."""
    ends = {f"{side}_toe": f"{profile.point(f'{side}_ankle').joint} end" for side in SIDES}
    return profile.model_copy(update={"roles": profile.roles | ends})
