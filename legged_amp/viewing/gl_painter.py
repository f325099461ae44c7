"""Frames through MuJoCo's renderer. MUJOCO_GL must name the library before this is imported."""

from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np
from PIL import Image

from legged_amp.robots.frames import as_quat
from legged_amp.robots.meshes import Mesh
from legged_amp.sim.terrain.tiles import Tile
from legged_amp.viewing.take import FIELD_OF_VIEW_DEGREES, Take, frames_of

_GHOST, _SOURCE = (0.2, 0.5, 0.95, 0.4), (0.95, 0.5, 0.1, 1)
_SKY, _FLOOR = (0.93, 0.95, 0.98), ((0.8, 0.82, 0.85), (0.72, 0.745, 0.785))
_OVERSAMPLING = 4
_SEEN, _TREADS = (0.9, 0.25, 0.15, 1), ((0.8, 0.76, 0.68, 1), (0.66, 0.63, 0.57, 1))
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
            if take.tile is None:
                data.geom_xpos[0, :2] = target[:2].round()  # the pattern repeats every metre
            mujoco.mj_camlight(model, data)
            camera.lookat, camera.distance = target, np.linalg.norm(away)
            camera.azimuth = np.degrees(np.arctan2(-away[1], -away[0]))
            camera.elevation = -np.degrees(np.arcsin(away[2] / camera.distance))
            renderer.update_scene(data, camera)
            renderer.scene.flags[mujoco.mjtRndFlag.mjRND_FOG] = True
            for start, end in () if take.skeleton is None else take.skeleton[frame]:
                _add_bone(renderer.scene, start, end, 0.014 * take.size)
            for point in () if take.seen is None else take.seen[frame]:
                _add_geom(renderer.scene, mujoco.mjtGeom.mjGEOM_BOX, 0.008 * take.size, point, _SEEN)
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
    _add_ground(scene, take.tile, take.size)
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


def _add_ground(scene: Any, tile: Tile | None, size: float) -> None:
    pattern = {"builtin": mujoco.mjtBuiltin.mjBUILTIN_CHECKER, "rgb1": _FLOOR[0], "rgb2": _FLOOR[1]}
    scene.add_texture(name="floor", type=mujoco.mjtTexture.mjTEXTURE_2D, width=256, height=256, **pattern)
    material = scene.add_material(name="floor", texuniform=True, texrepeat=(2, 2), specular=0)
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "floor"
    if tile is None:
        # An endless plane is drawn as very many squares. This one is moved along with the camera.
        reach = np.ceil(_FOG_END * size)
        scene.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(reach, reach, size), material="floor")
        return
    # In two shades by turns, or every tread would look alike from above.
    for shade, box in zip(np.indices(tile.tops.shape).sum(0).ravel() % 2, tile.boxes, strict=True):
        place = {"pos": box[:3], "quat": box[3:7], "size": box[7:]}
        scene.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, rgba=_TREADS[shade], **place)
    tile.add_relief_to(scene, rgba=_TREADS[1])
    scene.worldbody.add_light(
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, dir=(1, 0.5, -0.4), diffuse=[0.15] * 3, castshadow=False
    )


def _add_bone(scene: Any, start: np.ndarray, end: np.ndarray, radius: float) -> None:
    capsule = mujoco.mjtGeom.mjGEOM_CAPSULE
    mujoco.mjv_connector(_add_geom(scene, capsule, radius, start, _SOURCE), capsule, radius, start, end)


def _add_geom(scene: Any, shape: int, size: float, place: np.ndarray, colour: tuple[float, ...]) -> Any:
    geom, scene.ngeom = scene.geoms[scene.ngeom], scene.ngeom + 1
    mujoco.mjv_initGeom(geom, shape, np.full(3, size), place, np.eye(3).ravel(), np.array(colour, np.float32))
    return geom
