"""Small recordings in other programs' formats, to import."""

import json
import zipfile

import av
import numpy as np

START = 1_600_000_000
RUN_RIGHT = 130
"""Holding this, Mario dies on every 106th frame or so of stage 1-1."""


def write_e4(folder, start=START, seconds=40, tags=()):
    """Sample n of every signal has the value n / 100; ACC has n, -1, 64."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, rate in (("BVP", 64), ("EDA", 4), ("TEMP", 4), ("HR", 1)):
        rows = [f"{start + 10 * (name == 'HR'):.6f}", f"{rate:.6f}"]
        rows += [f"{n / 100:.2f}" for n in range(seconds * rate)]
        (folder / f"{name}.csv").write_text("\n".join(rows) + "\n")
    rows = [", ".join([f"{start:.6f}"] * 3), "32.000000, 32.000000, 32.000000"]
    rows += [f"{n % 100},-1,64" for n in range(seconds * 32)]
    (folder / "ACC.csv").write_text("\n".join(rows) + "\n")
    (folder / "IBI.csv").write_text(f"{start:.6f}, IBI\n12.500000,0.750000\n13.312500,0.812500\n")
    (folder / "tags.csv").write_text("".join(f"{tag:.2f}\n" for tag in tags))
    return folder


def write_participant(dataset, number="3", *, frames=120, start=START + 20.25, **session):
    """A Toadstool participant's folder with presses and a wristband recording."""
    name = f"participant_{number}"
    folder = dataset / "participants" / name
    write_e4(folder / f"{name}_sensor_raw", int(start) - 20)
    told = {"obs": [RUN_RIGHT] * frames, "obs_n": frames, "start_time": start, "score": 0}
    told |= {"stop_time": start + frames / 60} | session
    (folder / f"{name}_session.json").write_text(json.dumps(told))
    return folder


def write_avi(folder, frames=60, start=START + 20.0, codec="mpeg4", **options):
    """A participant's face video at 30 fps, whose frame k is white in column k."""
    with av.open(folder / f"{folder.name}_video.avi", "w") as file:
        stream = file.add_stream(codec, rate=30, options=options)
        stream.cctx.width, stream.cctx.height = 64, 48
        stream.cctx.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for k in range(frames):
            picture = np.zeros((48, 64, 3), np.uint8)
            picture[:, k] = 255
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
        file.mux(stream.encode())
    span = {"start_time": start, "stop_time": start + frames / 30}
    (folder / f"{folder.name}_video_info.json").write_text(json.dumps(span))


def zipped(folder, archive):
    """As macOS zips a folder."""
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        for path in filter(lambda path: path.is_file(), folder.rglob("*")):
            name = path.relative_to(folder.parent)
            file.write(path, name)
            file.writestr(f"__MACOSX/{name.parent.as_posix()}/._{name.name}", b"\0\5\26\7")
    return archive


def contents(study):
    """Every file and folder of a study but its locks, with the files' bytes."""
    return {
        path: path.is_file() and path.read_bytes()
        for path in study.path.rglob("*")
        if path.suffix != ".lock"
    }
