"""Print the AprilTags of the cube, table and tools, or find tags in a photograph."""

import argparse
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from armada.documents import load_document
from armada.perception.layout import Tag, TagLayout
from armada.perception.photo import read_photo, tags_in_photo
from armada.perception.placement import TABLE_LAYOUT, TOOL_TAG_IDS, TOOL_TAG_SIZE_M
from armada.perception.sheets import PAPERS_MM, faces_pdf, stickers_pdf
from armada.robot.config import load_config
from armada_ros.cli.common import Report, add_json, writing


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    sheets = actions.add_parser("print", help="write true-scale PDF sheets of tags")
    sheets.add_argument(
        "--layout", type=Path, metavar="FILE", help="default: the cube, table and tool tags"
    )
    sheets.add_argument("--paper", choices=PAPERS_MM, help="default: one file for each")
    sheets.add_argument("--output", type=Path, default=Path(), metavar="DIR", help="default: here")
    add_json(sheets)
    sheets.set_defaults(run=write_sheets)
    photo = actions.add_parser("detect", help="list the tag36h11 tags in an image")
    photo.add_argument("image", type=Path, metavar="IMAGE")
    add_json(photo)
    photo.set_defaults(run=detect)


def write_sheets(args: argparse.Namespace) -> Report:
    source = args.layout or load_config().cube_layout
    layout = load_document(source, TagLayout)
    tags, sheets = list(layout.tags), {source.stem: partial(faces_pdf, layout)}
    if args.layout is None:
        for name, labelled in (("table", _table_stickers()), ("tool", _tool_stickers())):
            tags += [tag for tag, _ in labelled]
            sheets[name] = partial(stickers_pdf, labelled)
    files = []
    for (name, pdf), paper in product(sheets.items(), [args.paper] if args.paper else PAPERS_MM):
        path = args.output / f"{name}-{paper}.pdf"
        with writing(path, "Name another folder with --output."):
            args.output.mkdir(parents=True, exist_ok=True)
            path.write_bytes(pdf(paper))
        files.append(str(path))
    listed = [
        {"id": tag.id, "size_m": tag.size_m, "corners": tag.corners_m.round(6).tolist()}
        for tag in tags
    ]
    text = f"Wrote {', '.join(files)}. Print at 100 %, then measure the ruler on each page."
    return Report({"files": files, "tags": listed}, text)


def _table_stickers() -> list[tuple[Tag, str]]:
    return [
        (
            tag,
            "x {:+.0f}, y {:+.0f} cm from the table's middle".format(
                *100 * tag.object_from_tag[:2, 3]
            ),
        )
        for tag in load_document(TABLE_LAYOUT, TagLayout).tags
    ]


def _tool_stickers() -> list[tuple[Tag, str]]:
    return [
        (Tag.at(tag_id, TOOL_TAG_SIZE_M, np.eye(4)), f"{side} tool")
        for side, ids in TOOL_TAG_IDS.items()
        for tag_id in ids
    ]


def detect(args: argparse.Namespace) -> Report:
    tags = tags_in_photo(read_photo(args.image))
    lines = [
        f"tag {tag.id:3}: " + "  ".join(f"({x:.1f}, {y:.1f})" for x, y in tag.corners_px)
        for tag in tags
    ]
    return Report(
        {"tags": [{"id": tag.id, "corners": tag.corners_px.round(3).tolist()} for tag in tags]},
        "\n".join(lines)
        or "No tag36h11 tag was found. Each needs a white border, and must not be mirrored.",
    )
