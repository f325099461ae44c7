"""Reads a C3D file's points, through ezc3d."""

from pathlib import Path

import ezc3d

from legged_amp.motion_data.skeletons.workers.process import Parsed, serve


def parse(source: Path, _path: Path, _take: str | None) -> Parsed:
    """(frames, points, 3), with NaN where a marker was not seen."""
    trial = ezc3d.c3d(str(source))
    parameters, points = trial["parameters"]["POINT"], trial["data"]["points"][:3].T
    keys = sorted((key for key in parameters if key.startswith("LABELS")), key=lambda key: (len(key), key))
    return {
        "labels": [str(label) for key in keys for label in parameters[key]["value"]][: points.shape[1]],
        "shape": points.shape,
        "fps": float(trial["header"]["points"]["frame_rate"]),
        "unit": "".join(map(str, parameters["UNITS"]["value"][:1])),
    }, points.astype(float).tobytes()


if __name__ == "__main__":
    serve(parse)
