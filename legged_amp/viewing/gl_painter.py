"""Frames through MuJoCo's renderer. MUJOCO_GL must name the library before this is imported."""

from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np
from PIL import Image

from legged_amp.robots.frames import as_quat
from legged_amp.robots.meshes import Mesh
from legged_amp.viewing.take import FIELD_OF_VIEW_DEGREES, Patch, Take, frames_of

_GHOST, _SOURCE = (0.2, 0.5, 0.95, 0.4), (0.95, 0.5, 0.1, 1)
_SKY, _FLOOR = (0.93, 0.95, 0.98), ((0.8, 0.82, 0.85), (0.72, 0.745, 0.785))
_OVERSAMPLING = 4
_BAND_M = 0.09
_FOG_END = 12  # in robot sizes


def paint(take: Take, shapes: list[Mesh], width: int, height: int) -> Iterator[Image.Image]:
    tracks = [frames_of(take.robot, poses) for poses in (take.poses, take.ghost) if poses is not None]
    model = _scene(take, shapes, len(tracks), width, height)
    data, camera = mujoco.MjData(model), mujoco.MjvCamera()
    with mujoco.Renderer(model, height, width) as renderer:
        for frame, (target, away) in enumerate(zip(*take.cameras(), strict=True)):
            data.mocap_pos[:] = np.concatenate([track.origins[frame] for track in tracks])
            data.mocap_quat[:] = as_quat(np.concatenate([track.turns[frame] for track in tracks]))
            model.light_pos[0] = target - 2 * take.size * model.light_dir[0]  # shadows fall only near the light
            mujoco.mj_kinematics(model, data)
            if take.patch is None:
                data.geom_xpos[0, :2] = target[:2].round()  # the pattern repeats every metre
            mujoco.mj_camlight(model, data)
            camera.lookat, camera.distance = target, np.linalg.norm(away)
            camera.azimuth = np.degrees(np.arctan2(-away[1], -away[0]))
            camera.elevation = -np.degrees(np.arcsin(away[2] / camera.distance))
            renderer.update_scene(data, camera)
            renderer.scene.flags[mujoco.mjtRndFlag.mjRND_FOG] = True
            for start, end in () if take.skeleton is None else take.skeleton[frame]:
                _add_bone(renderer.scene, start, end, 0.014 * take.size)
            yield Image.fromarray(renderer.render())


def _scene(take: Take, shapes: list[Mesh], copies: int, width: int, height: int) -> Any:
    scene = mujoco.MjSpec()
    scene.stat.extent = take.size
    visual = scene.visual
    visual.global_.offwidth, visual.global_.offheight, visual.global_.fovy = width, height, FIELD_OF_VIEW_DEGREES
    visual.quality.offsamples, visual.quality.shadowsize = _OVERSAMPLING, 1024
    visual.map.znear, visual.map.zfar, visual.map.shadowclip = 0.3, 30, 1.6
    visual.map.fogstart, visual.map.fogend, visual.rgba.fog = 4, _FOG_END, (*_SKY, 1)
    visual.headlight.ambient, visual.headlight.diffuse, visual.headlight.specular = [0.38] * 3, [0.35] * 3, [0.1] * 3
    scene.worldbody.add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, dir=(0, 0, -1), diffuse=[0.5] * 3)
    sky = {"builtin": mujoco.mjtBuiltin.mjBUILTIN_FLAT, "rgb1": _SKY, "rgb2": _SKY}
    scene.add_texture(name="sky", type=mujoco.mjtTexture.mjTEXTURE_SKYBOX, width=8, height=8, **sky)
    _add_ground(scene, take.patch, take.size)
    scene.default.geom.contype = scene.default.geom.conaffinity = 0
    for index, shape in enumerate(shapes):
        mesh = scene.add_mesh(name=str(index), uservert=shape.vertices.ravel(), userface=shape.faces.ravel())
        mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL  # few are closed
    for copy in range(copies):
        bodies = [scene.worldbody.add_body(mocap=True) for _ in take.robot.bodies]
        for index, shape in enumerate(shapes):
            colour = _GHOST if copy else (*(0.14 + 0.76 * np.array(shape.colour)), 1)  # black would show no form
            bodies[shape.body].add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=str(index), rgba=colour)
    return scene.compile()


def _add_ground(scene: Any, patch: Patch | None, size: float) -> None:
    pattern = {"builtin": mujoco.mjtBuiltin.mjBUILTIN_CHECKER, "rgb1": _FLOOR[0], "rgb2": _FLOOR[1]}
    scene.add_texture(name="floor", type=mujoco.mjtTexture.mjTEXTURE_2D, width=256, height=256, **pattern)
    material = scene.add_material(name="floor", texuniform=True, texrepeat=(2, 2), specular=0)
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "floor"
    if patch is None:
        # An endless plane is drawn as very many squares. This one is moved along with the camera.
        reach = np.ceil(_FOG_END * size)
        scene.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(reach, reach, size), material="floor")
        return
    low, span, side = float(patch.heights.min()), float(np.ptp(patch.heights)), len(patch.heights)
    extent, shares = (patch.half_width, patch.half_width, span, 0.1), (patch.heights.T.ravel() - low) / span
    scene.add_hfield(name="ground", size=extent, nrow=side, ncol=side, userdata=shares)
    # Bands of height, or every tread would look alike from above.
    bands = np.abs(patch.heights.T[::-1, :, None] / _BAND_M % 2 - 1)
    colours = (255 * np.array(_FLOOR[0]) * (0.72 + 0.28 * bands)).astype(np.uint8)
    texture = scene.add_texture(name="bands", type=mujoco.mjtTexture.mjTEXTURE_2D, width=side, height=side, nchannel=3)
    texture.data = colours.tobytes()
    scene.add_material(name="bands", specular=0).textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "bands"
    place = (*patch.centre, low)
    scene.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_HFIELD, hfieldname="ground", pos=place, material="bands")


def _add_bone(scene: Any, start: np.ndarray, end: np.ndarray, radius: float) -> None:
    geom, capsule = scene.geoms[scene.ngeom], mujoco.mjtGeom.mjGEOM_CAPSULE
    mujoco.mjv_initGeom(geom, capsule, np.zeros(3), np.zeros(3), np.eye(3).ravel(), np.array(_SOURCE, np.float32))
    mujoco.mjv_connector(geom, capsule, radius, start, end)
    scene.ngeom += 1
