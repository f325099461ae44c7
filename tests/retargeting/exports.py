"""The synthetic person of tests/mocap.py in animators' and labs' formats, written from their descriptions."""

import base64
import json
import struct

import numpy as np
from scipy.spatial.transform import Rotation

from legged_amp.motion_data.skeletons.smpl_body import NAMES
from tests.mocap import Y_UP, world_positions

Z_UP = Y_UP.inv()
FBX_SECOND = 46_186_158_000


def y_up(turn):
    return Y_UP * turn * Y_UP.inv()


def as_fbx(takes, scale=1):
    """Text, in centimetres, under a node that is turned and scaled. A take of None is empty."""
    motion = next(filter(None, takes.values()))
    objects, links, ids = [], [], iter(range(1000, 10**6))

    def add(kind, name, body="", subtype="", parents=()):
        key = next(ids)
        objects.append(f'{kind}: {key}, "{kind}::{name}", "{subtype}" {{\n{body}\n}}')
        links.extend(f'C: "OP",{key},{to},"{prop}"' if prop else f'C: "OO",{key},{to}' for to, prop in parents)
        return key

    def properties(**values):
        lines = (
            f'P: "{key.replace("_", " ")}", "", "", "A",{",".join(map(str, np.ravel(v)))}' for key, v in values.items()
        )
        return "Properties70: {\n" + "\n".join(lines) + "\n}"

    def array(name, values):
        return f"{name}: *{len(values)} {{\na: {','.join(map(str, values))}\n}}\n"

    def animate(layer, model, prop, values, fps):
        node = add("AnimationCurveNode", "", parents=[(layer, ""), (model, prop)])
        times = [round(frame * FBX_SECOND / fps) for frame in range(len(values))]
        linear = (
            array("KeyAttrFlags", [4]) + array("KeyAttrDataFloat", [0] * 4) + array("KeyAttrRefCount", [len(times)])
        )
        for axis, track in zip("XYZ", values.T.round(5), strict=True):
            body = array("KeyTime", times) + array("KeyValueFloat", track) + linear
            add("AnimationCurve", "", body, parents=[(node, f"d|{axis}")])

    models = [
        add("Model", "Armature", properties(Lcl_Rotation=(-90, 0, 0), Lcl_Scaling=[scale] * 3), "Null", [(0, "")])
    ]
    for name, parent, offset, _ in motion.joints:
        body = properties(Lcl_Translation=np.multiply(offset, 100))
        models.append(add("Model", f"rig:{name}", body, "LimbNode", [(models[parent + 1], "")]))
    for name, take in takes.items():
        end = round((len(take.root_pos) - 1) * FBX_SECOND / take.fps) if take else FBX_SECOND
        layer = add("AnimationLayer", "", parents=[(add("AnimationStack", name, properties(LocalStop=end)), "")])
        for model, joint in zip(models[1:], take.joints if take else (), strict=False):
            animate(layer, model, "Lcl Rotation", joint[3].as_euler("xyz", degrees=True), take.fps)
        if take:
            animate(layer, models[1], "Lcl Translation", 100 * take.root_pos, take.fps)
    settings = properties(
        UpAxis=1, UpAxisSign=1, FrontAxis=2, CoordAxis=0, UnitScaleFactor=1, TimeMode=14, CustomFrameRate=motion.fps
    )
    sections = {
        "FBXHeaderExtension": ["FBXVersion: 7400"],
        "GlobalSettings": [settings],
        "Objects": objects,
        "Connections": links,
    }
    return "; FBX 7.4.0 project file\n" + "".join(
        f"{key}: {{\n" + "\n".join(lines) + "\n}\n" for key, lines in sections.items()
    )


def gltf_document(takes, interpolation="LINEAR", packed=False):
    """In centimetres under a node's matrix, with children listed before parents. ``packed`` pads 16-bit rotations."""
    motion = next(iter(takes.values()))
    content, views, accessors, last = bytearray(), [], [], len(motion.joints) - 1

    def accessor(values):
        values = np.reshape(values, (len(values), -1))
        is_packed = packed and values.shape[1] == 4
        stored = np.pad(32767 * values, [(0, 0), (2, 0)]).round().astype("<i2") if is_packed else values.astype("<f4")
        views.append({"buffer": 0, "byteOffset": len(content), "byteLength": stored.nbytes})
        kind = {1: "SCALAR", 3: "VEC3", 4: "VEC4"}[values.shape[1]]
        accessors.append({"bufferView": len(views) - 1, "count": len(values), "type": kind, "componentType": 5126})
        if is_packed:
            views[-1]["byteStride"] = 12
            accessors[-1] |= {"componentType": 5122, "normalized": True, "byteOffset": 4}
        content.extend(stored.tobytes())
        return len(accessors) - 1

    nodes = [
        {"name": name, "translation": list(100 * Y_UP.apply(offset)), "children": []}
        for name, _, offset, _ in motion.joints[::-1]
    ]
    nodes.append({"matrix": np.diag([0.01, 0.01, 0.01, 1]).ravel().tolist(), "children": []})
    for index, joint in enumerate(motion.joints):
        nodes[last - joint[1]]["children"].append(last - index)
    animations = []
    for name, take in takes.items():
        tracks = [(last - i, "rotation", y_up(joint[3]).as_quat(canonical=True)) for i, joint in enumerate(take.joints)]
        tracks.append((last, "translation", 100 * Y_UP.apply(take.root_pos)))
        times, samplers = accessor(1 + np.arange(len(take.root_pos)) / take.fps), []
        for _, _, values in tracks:
            if interpolation == "CUBICSPLINE":
                tangents = np.gradient(values, axis=0) * take.fps
                values = np.stack([tangents, values, tangents], 1).reshape(-1, values.shape[1])
            samplers.append({"input": times, "output": accessor(values), "interpolation": interpolation})
        channels = [{"sampler": i, "target": {"node": node, "path": part}} for i, (node, part, _) in enumerate(tracks)]
        animations.append({"name": name, "samplers": samplers, "channels": channels})
    parts = {"nodes": nodes, "animations": animations, "accessors": accessors, "bufferViews": views}
    return {"asset": {"version": "2.0"}, "buffers": [{"byteLength": len(content)}], **parts}, bytes(content)


def as_glb(takes, **saving):
    document, content = gltf_document(takes, **saving)
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(content), b"BIN\0") + content
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def as_gltf(takes, **saving):
    document, content = gltf_document(takes, **saving)
    document["buffers"][0]["uri"] = "data:application/octet-stream;base64," + base64.b64encode(content).decode()
    return json.dumps(document)


def plug_in_gait_markers(motion):
    """In metres, on the skin."""
    at, markers = world_positions(motion), {}
    for side, sign in (("Left", 1), ("Right", -1)):
        for name, joint, (x, y, z) in (
            ("ASI", "Hips", (0.05, 0.125, 0.0875)),
            ("PSI", "Hips", (-0.12, 0.05, 0.0875)),
            ("KNE", f"{side}Leg", (0, 0.06, 0)),
            ("ANK", f"{side}Foot", (0, 0.043, 0)),
            ("HEE", f"{side}Foot", (-0.06, 0, -0.06)),
            ("TOE", f"{side}ToeBase", (0, 0, 0)),
            ("SHO", f"{side}Arm", (0, 0, 0.05)),
            ("ELB", f"{side}ForeArm", (0, 0.035, 0)),
            ("WRA", f"{side}Hand", (0.03, 0, 0)),
            ("WRB", f"{side}Hand", (-0.03, 0, 0)),
        ):
            markers[side[0] + name] = at[joint] + (x, sign * y, z)
    return markers


def save_c3d(path, markers, fps, unit="mm"):
    import ezc3d

    trial = ezc3d.c3d()
    for key, value in (("RATE", [fps]), ("LABELS", list(markers)), ("UNITS", [unit])):
        trial["parameters"]["POINT"][key]["value"] = value
    points = np.stack(list(markers.values()), 1).T * {"mm": 1000, "m": 1}[unit]
    trial["data"]["points"] = np.concatenate([points, np.ones((1, *points.shape[1:]))])
    trial.write(str(path))


def smpl_poses(motion, joints=24, world=Z_UP):
    """The legs' angles, on a body whose own frame has Y up. Its arms are lowered. ``world`` turns from that frame."""
    turns, poses = {joint[0]: joint[3] for joint in motion.joints}, np.zeros((len(motion.root_pos), joints, 3))
    poses[:, 0] = world.as_rotvec()
    for side, sign in (("Left", 1), ("Right", -1)):
        for part, bone in (("hip", "UpLeg"), ("knee", "Leg"), ("ankle", "Foot")):
            poses[:, NAMES.index(f"{side.lower()}_{part}")] = y_up(turns[side + bone]).as_rotvec()
        poses[:, NAMES.index(f"{side.lower()}_shoulder")] = Rotation.from_euler("z", -1.3 * sign).as_rotvec()
    return poses.reshape(len(poses), -1), (world * Y_UP).apply(motion.root_pos * 0.93)
