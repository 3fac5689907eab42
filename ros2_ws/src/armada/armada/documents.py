"""YAML files that users write, validated once, with errors that name the line and the fix."""

import difflib
import shutil
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from armada.errors import ConfigError

_MAX_BYTES = 1_000_000
_PASTED_MARKS = {
    "\N{NO-BREAK SPACE}": "this has no-break spaces. Replace them with plain spaces.",
    "```": "this is a Markdown fence. Remove it.",
}


class Section(BaseModel):
    """Part of a document. Unknown keys and non-finite numbers are refused."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )


class _Loader(yaml.CSafeLoader):
    """PyYAML lets a repeated key win silently, which would hide an edit made to the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"the key {key.value!r} appears twice; keep one"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


# No document holds a date, and PyYAML raises a bare ValueError at text that only looks like one.
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def read_small_file(path: Path) -> bytes:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise ConfigError(f"{path} is over {_MAX_BYTES} bytes. Is it the right file?")
        return path.read_bytes()
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def load_document[SectionT: Section](path: Path, schema: type[SectionT]) -> SectionT:
    content = read_small_file(path)
    try:
        return schema.model_validate(yaml.load(content, _Loader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = f"{error.problem}. Correct the YAML there (indent with spaces)."
        raise ConfigError(_pasted(path, content) or f"{path}, line {line}: {problem}") from None
    except yaml.YAMLError as error:
        raise ConfigError(f"{path} is not YAML text ({error}). Save it as UTF-8.") from None
    except ValidationError as error:
        root = yaml.compose(content, _Loader)
        problems = [_describe(path, root, problem, error.errors()) for problem in error.errors()]
        raise ConfigError(_pasted(path, content) or "\n".join(problems[:10])) from None


def save_document(path: Path, document: Section) -> None:
    """Replace the file atomically, so that a crash leaves the old content or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(path.name + ".draft")
    content = document.model_dump(mode="json", exclude_none=True)
    draft.write_text(yaml.safe_dump(content, sort_keys=False, default_flow_style=None, width=96))
    draft.replace(path)


def save_keeping_previous(path: Path, document: Section) -> None:
    """What it replaces is kept as NAME.previous.yaml."""
    if path.exists():
        shutil.copyfile(path, path.with_suffix(".previous.yaml"))
    save_document(path, document)


def _pasted(path: Path, content: bytes) -> str | None:
    """Text copied from a web page or a chat brings marks that are hard to see as the cause."""
    for number, line in enumerate(content.splitlines(), 1):
        for mark, problem in _PASTED_MARKS.items():
            if mark.encode() in line.partition(b"#")[0]:
                return f"{path}, line {number}: {problem}"
    return None


def _describe(
    path: Path, root: yaml.Node | None, problem: ErrorDetails, problems: list[ErrorDetails]
) -> str:
    location = problem["loc"]
    key = ".".join(map(str, location))
    if problem["type"] == "missing":
        text = f"the key {key} is missing. Add it."
    elif problem["type"] == "extra_forbidden":
        missing = [str(other["loc"][-1]) for other in problems if other["type"] == "missing"]
        guess = difflib.get_close_matches(str(location[-1]).lower(), missing, n=1)
        fix = f"Did you mean {guess[0]}?" if guess else "Correct or remove it."
        text = f"the key {key} is unknown. {fix}"
    elif problem["type"] == "model_type":
        text = f"{key or 'the file'} is {problem['input']!r:.60}. It needs lines of `key: value`."
    elif problem["type"] == "value_error":
        text = f"{key}: " * bool(key) + problem["msg"].removeprefix("Value error, ")
    else:
        text = f"{key or 'the file'} is {problem['input']!r:.60}. {problem['msg']}."
    return f"{path}, line {_line_of(root, location)}: {text}"


def _line_of(node: yaml.Node | None, location: tuple[int | str, ...]) -> int:
    """The line of the deepest part of `location` that the file has."""
    line = 0
    for part in location:
        if isinstance(node, yaml.MappingNode):
            found = [(key, value) for key, value in node.value if key.value == str(part)]
        elif isinstance(node, yaml.SequenceNode) and isinstance(part, int):
            found = [(item, item) for item in node.value[part : part + 1]]
        else:
            break
        if not found:
            break
        line, node = found[0][0].start_mark.line, found[0][1]
    return line + 1
