"""A trial as an animation, with its joint angles and footfalls. It needs no display."""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from PIL import Image
from scipy.spatial.transform import Rotation

from hybridneat.problems.quadruped.gaits import gait_class
from hybridneat.problems.quadruped.robot import JOINTS, LEGS, TORSO_HEIGHT, Rules
from hybridneat.problems.quadruped.trial import Trace

_COLOURS = ("#0072B2", "#56B4E9", "#E69F00", "#D55E00")  # by leg
_FRAME_SECONDS, _MOST_FRAMES = 0.04, 500
_FACES = [(0, 1, 3, 2), (4, 5, 7, 6), (0, 1, 5, 4), (2, 3, 7, 6), (0, 2, 6, 4), (1, 3, 7, 5)]
_TILE = 0.25


def joint_angles(ax: Axes, trace: Trace, joint: int = 0) -> Axes:
    """Draw one kind of joint of each leg over time."""
    for leg, name in enumerate(LEGS):
        dashes = ("-", "--", "-.", ":")[leg]
        ax.plot(trace.time, trace.angles[:, leg, joint], dashes, color=_COLOURS[leg], label=name)
    ax.set(ylabel=f"{JOINTS[joint]} (rad)", xlim=(0, trace.time[-1]))
    return ax


def footfalls(ax: Axes, trace: Trace) -> Axes:
    """Draw a bar wherever a foot is on the ground."""
    for leg, colour in enumerate(_COLOURS):
        down = trace.touch[:, leg]
        ax.fill_between(trace.time, leg - 0.4, leg + 0.4, down, step="mid", color=colour, lw=0.4)
    ax.set_yticks(range(4), LEGS, fontsize="small")
    ax.set(xlabel="time (s)", ylabel="footfalls", xlim=(0, trace.time[-1]), ylim=(3.6, -0.6))
    return ax


def _camera(trace: Trace) -> Any:
    """Return the axes (right, up, towards the viewer) of a view from beside the robot's path."""
    heading = np.arctan2(*trace.position[-1, 1::-1]) + 0.5
    return Rotation.from_euler("xz", [np.radians(70), heading]).as_matrix()


def _draw_robot(ax: Axes, trace: Trace, rules: Rules, step: int, camera: Any) -> list[Any]:
    """Add one frame's artists, with the camera following the torso."""
    turn, position = Rotation.from_quat(trace.attitude[step]).as_matrix(), trace.position[step]
    focus = np.array([*position[:2], 0])
    ticks, corner = np.arange(-8, 9) * _TILE, np.round(focus / _TILE) * _TILE
    lines = np.array([[(t, ticks[0], 0), (t, ticks[-1], 0)] for t in ticks])
    ground = (np.concatenate([lines, lines[..., [1, 0, 2]]]) + corner - focus) @ camera
    size = np.array([rules.length, rules.width, TORSO_HEIGHT]) / 2
    box = (np.array(list(product((-1, 1), repeat=3))) * size) @ turn.T + position - focus
    legs = trace.joints[step] @ turn.T + position - focus
    faces = sorted((box[list(face)] @ camera for face in _FACES), key=lambda f: f[:, 2].mean())
    shadow = (box[list(_FACES[4])] * (1, 1, 0)) @ camera
    artists = [
        LineCollection(list(ground[..., :2]), colors="0.8", linewidths=0.7, zorder=0),
        PolyCollection([shadow[:, :2]], color="0.88", zorder=-1),
        PolyCollection([f[:, :2] for f in faces], facecolors="0.72", edgecolors="0.3", zorder=2),
    ]
    for points, colour in zip(legs @ camera, _COLOURS, strict=True):
        layer = 3 if points[0, 2] > (box @ camera)[:, 2].mean() else 1
        style: Any = {"linewidths": 9, "capstyle": "round", "joinstyle": "round", "zorder": layer}
        artists.append(LineCollection([points[:, :2]], colors=colour, **style))
    return [ax.add_collection(artist) for artist in artists]


def _frames(trace: Trace, rules: Rules, every: int) -> list[Any]:
    figure = Figure(figsize=(5.6, 5.0), dpi=90, layout="constrained")
    canvas = FigureCanvasAgg(figure)
    scene, angles, feet = figure.subplots(3, height_ratios=[3, 1, 0.8])
    reach = 0.3 + 0.7 * max(rules.length, rules.width)
    scene.set(xlim=(-reach, reach), ylim=(-0.3 * reach, 0.75 * reach), aspect="equal")
    scene.set_axis_off()
    joint_angles(angles, trace).tick_params(labelbottom=False)
    footfalls(feet, trace)
    canvas.draw()
    background, camera, frames = canvas.copy_from_bbox(figure.bbox), _camera(trace), []
    for step in range(0, len(trace.time), every):
        canvas.restore_region(background)
        now, travelled = trace.time[step], np.hypot(*trace.position[step, :2])
        artists = _draw_robot(scene, trace, rules, step, camera)
        artists += [ax.axvline(now, color="black", linewidth=1) for ax in (angles, feet)]
        caption = f"{now:.1f} s   {travelled:.2f} m"
        artists.append(scene.text(0.01, 0.93, caption, transform=scene.transAxes, zorder=4))
        for artist in sorted(artists, key=lambda artist: artist.get_zorder()):
            figure.draw_artist(artist)
            artist.remove()
        frames.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
    return frames


def write_replay(trace: Trace, rules: Rules, folder: Path) -> list[Path]:
    """Write replay.gif, in real time, and gait.png with every joint and the footfalls."""
    folder.mkdir(parents=True, exist_ok=True)
    every = max(round(_FRAME_SECONDS / rules.step), -(-len(trace.time) // _MOST_FRAMES))
    frames = _frames(trace, rules, every)
    palette = frames[0].quantize(64, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    animation, diagram = folder / "replay.gif", folder / "gait.png"
    first.save(
        animation, save_all=True, append_images=rest, duration=1000 * every * rules.step, loop=0
    )

    figure = Figure(figsize=(8, 6), layout="constrained")
    axes = figure.subplots(4, sharex=True)
    for joint in range(3):
        joint_angles(axes[joint], trace, joint)
    footfalls(axes[3], trace)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    figure.suptitle(f"{trace.distance:.2f} m in {trace.time[-1]:.1f} s; gait: {gait_class(trace)}")
    figure.savefig(diagram, dpi=120)
    return [animation, diagram]
