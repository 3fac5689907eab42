"""Episodes as a LeRobot dataset, format v3.0. Images are JPEGs inside the data files."""

import json
import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from armada.arrays import Floats
from armada.errors import ConfigError
from armada.recording.actions import actions_of
from armada.recording.episode import Episode

_DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
_FILES_PER_CHUNK = 1000
_FRAMES_PER_GROUP = 200
_IMAGES_SAMPLED = 10
_QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
_CUBE = "observation.environment_state"
_CUBE_NAMES = ["cube_" + name for name in ("x", "y", "z", "qx", "qy", "qz", "qw")]
_IMAGE_TYPE = pa.struct({"bytes": pa.binary(), "path": pa.string()})

Columns = dict[str, NDArray[Any]]


def export(episodes: Sequence[Episode], out: Path, fps: int) -> dict[str, Any]:
    """The cube and each camera are included if every episode has them. Returns info.json."""
    first = episodes[0].info
    for episode in episodes:
        if episode.info.arms != first.arms:
            raise ConfigError(
                f"{episode.folder} has other arms or tools than {episodes[0].folder}. Move one "
                "kind to a folder of its own."
            )

    def all_have(topic: str) -> bool:
        return all(next(episode.messages(topic), None) for episode in episodes)

    cameras = {
        f"observation.images.{topic.split('/')[1]}": topic
        for topic in first.image_topics
        if all_have(topic)
    }
    has_cube = all_have("cube/pose")
    tasks = list(dict.fromkeys(episode.info.task for episode in episodes))
    tables: list[Columns] = []
    rows, frames, features = [], 0, dict[str, Any]()
    pixels: dict[str, list[Floats]] = {key: [] for key in cameras}
    for index, episode in enumerate(episodes):
        # A fresh reader, so that each episode's ticks are let go of in turn.
        times_s, columns = _sampled(Episode(episode.folder), fps, has_cube)
        counter = np.arange(len(times_s))
        columns |= {
            "next.done": counter == counter[-1],
            "next.success": (counter == counter[-1]) & bool(episode.info.success),
            "timestamp": (counter / fps).astype(np.float32),
            "frame_index": counter,
            "episode_index": np.full_like(counter, index),
            "index": frames + counter,
            "task_index": np.full_like(counter, tasks.index(episode.info.task)),
        }
        chunk, file = divmod(index, _FILES_PER_CHUNK)
        path = out / _DATA_PATH.format(chunk_index=chunk, file_index=file)
        images = {key: _latest(episode.messages(topic), times_s) for key, topic in cameras.items()}
        stats = {key: _stats(values) for key, values in columns.items()}
        for key, samples in _write_frames(path, columns, images).items():
            shape = list(samples[0].shape)
            feature = {"dtype": "image", "shape": shape, "names": ["height", "width", "channels"]}
            if features.setdefault(key, feature) != feature:
                raise ConfigError(
                    f"{episode.folder} has images of another size than {episodes[0].folder}. "
                    "Move one kind to a folder of its own."
                )
            pixels[key].append(np.array(samples)[:, ::32, ::32].reshape(-1, 3, 1, 1) / 255)
            stats[key] = _stats(pixels[key][-1])
        rows.append(
            {
                "episode_index": index,
                "tasks": [episode.info.task],
                "length": len(counter),
                "data/chunk_index": chunk,
                "data/file_index": file,
                "dataset_from_index": frames,
                "dataset_to_index": frames + len(counter),
                "meta/episodes/chunk_index": 0,
                "meta/episodes/file_index": 0,
                **{f"stats/{key}/{name}": v for key in stats for name, v in stats[key].items()},
            }
        )
        tables.append(columns)
        frames += len(counter)

    joints = [*first.joint_names, *first.grippers.values()]
    names = {"observation.state": joints, "action": joints, _CUBE: _CUBE_NAMES}
    for key, values in tables[0].items():
        shape = list(values.shape[1:] or [1])
        features[key] = {"dtype": values.dtype.name, "shape": shape, "names": names.get(key)}
    info = {
        "codebase_version": "v3.0",
        "robot_type": "armada",
        "fps": fps,
        "total_episodes": len(episodes),
        "total_frames": frames,
        "total_tasks": len(tasks),
        "chunks_size": _FILES_PER_CHUNK,
        "data_files_size_in_mb": 100,
        "video_files_size_in_mb": 200,
        "splits": {"train": f"0:{len(episodes)}"},
        "data_path": _DATA_PATH,
        "video_path": None,
        "features": features,
    }
    everything = {key: [table[key] for table in tables] for key in tables[0]} | pixels
    totals = {key: _stats(np.concatenate(parts)) for key, parts in everything.items()}
    (out / "meta/episodes/chunk-000").mkdir(parents=True)
    pq.write_table(pa.Table.from_pylist(rows), out / "meta/episodes/chunk-000/file-000.parquet")
    _write_tasks(out / "meta/tasks.parquet", tasks)
    (out / "meta/stats.json").write_text(json.dumps(totals, indent=1))
    (out / "meta/info.json").write_text(json.dumps(info, indent=1))
    return info


def _sampled(episode: Episode, fps: int, has_cube: bool) -> tuple[Floats, Columns]:
    """A frame's action is the target in force one frame later, where its state should lead."""
    actions = actions_of(episode)
    times_s = actions.times_s[0] + np.arange(max(int(actions.duration_s * fps), 1)) / fps
    now, later = (_rows_at(actions.times_s, times_s + lead_s) for lead_s in (0, 1 / fps))
    commanded_m = [
        np.array([grip.opening_m for grip in grips])[
            _rows_at([grip.time_s for grip in grips], times_s + 1 / fps)
        ]
        for grips in actions.grips.values()
    ]
    measured_m = [openings_m[now] for openings_m in actions.openings_m.values()]
    columns = {
        "observation.state": np.column_stack([actions.positions_rad[now], *measured_m]),
        "action": np.column_stack([actions.targets_rad[later], *commanded_m]),
    }
    if has_cube:
        poses = (message.pose.pose for message in _latest(episode.messages("cube/pose"), times_s))
        columns[_CUBE] = np.array(
            [
                [(p := pose.position).x, p.y, p.z, (q := pose.orientation).x, q.y, q.z, q.w]
                for pose in poses
            ]
        )
    return times_s, {key: values.astype(np.float32) for key, values in columns.items()}


def _rows_at(recorded_s: Sequence[float] | Floats, times_s: Floats) -> NDArray[np.intp]:
    return np.searchsorted(recorded_s, times_s, "right") - 1


def _latest(messages: Iterator[tuple[float, Any]], times_s: Floats) -> Iterator[Any]:
    """The newest message that had arrived at each time, or else the first."""
    _, current = next(messages)
    coming = next(messages, None)
    for time_s in times_s:
        while coming and coming[0] <= time_s:
            current, coming = coming[1], next(messages, None)
        yield current


def _write_frames(
    path: Path, columns: Columns, images: dict[str, Iterator[Any]]
) -> dict[str, list[Any]]:
    """Images pass through a group of frames at a time. Returns a few of each camera's, decoded."""
    table = pa.table(
        {
            key: pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
            if values.ndim == 2
            else values
            for key, values in columns.items()
        }
    )
    schema = pa.schema([*table.schema, *(pa.field(key, _IMAGE_TYPE) for key in images)])
    samples: dict[str, list[Any]] = {key: [] for key in images}
    stride = math.ceil(len(table) / _IMAGES_SAMPLED)
    path.parent.mkdir(parents=True, exist_ok=True)
    # With room in its dictionary, Parquet stores an image once however many frames repeat it.
    with pq.ParquetWriter(path, schema, dictionary_pagesize_limit=2**28) as writer:
        for start in range(0, len(table), _FRAMES_PER_GROUP):
            group = table.slice(start, _FRAMES_PER_GROUP)
            for key, messages in images.items():
                jpegs = [_in_colour(next(messages).data.tobytes()) for _ in range(len(group))]
                cells = [{"bytes": jpeg, "path": None} for jpeg in jpegs]
                group = group.append_column(key, pa.array(cells, _IMAGE_TYPE))
                samples[key] += map(_decoded, jpegs[-start % stride :: stride])
            writer.write_table(group)
    return samples


def _decoded(jpeg: bytes) -> Any:
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)


@lru_cache(maxsize=1)
def _in_colour(jpeg: bytes) -> bytes:
    """The cameras' images are grey, and LeRobot's policies take three channels."""
    return cv2.imencode(".jpg", _decoded(jpeg), [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()


def _stats(values: NDArray[Any]) -> dict[str, Any]:
    values = (values[:, None] if values.ndim == 1 else values).astype(float)
    figures = {name: getattr(values, name)(axis=0) for name in ("min", "max", "mean", "std")}
    figures |= zip(_QUANTILES, np.quantile(values, [*_QUANTILES.values()], axis=0), strict=True)
    return {name: figure.tolist() for name, figure in figures.items()} | {"count": [len(values)]}


def _write_tasks(path: Path, tasks: list[str]) -> None:
    """LeRobot reads this with pandas, and expects the text as the index."""
    columns = [
        {
            "name": name,
            "field_name": name,
            "pandas_type": kind,
            "numpy_type": dtype,
            "metadata": None,
        }
        for name, kind, dtype in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
    ]
    pandas = json.dumps({"index_columns": ["task"], "column_indexes": [], "columns": columns})
    table = pa.table({"task_index": range(len(tasks)), "task": tasks}, metadata={"pandas": pandas})
    pq.write_table(table, path)
