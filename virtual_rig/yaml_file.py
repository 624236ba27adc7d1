"""Settings files as people type them, with errors that give the file, the line and the cause."""

import difflib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from virtual_rig.errors import InputError

MAX_BYTES = 500_000
MAX_DEPTH = 20
MAX_VALUES = 50_000
"""Counted with aliases expanded."""

Place = tuple[str | int, ...]
S = TypeVar("S", bound="Settings")


def _spelling(word: str) -> str:
    return re.sub(r"[\s_-]+", "_", word.strip().lower())


def _members(annotation: Any) -> Iterator[Any]:
    if get_origin(annotation) in (Union, UnionType):
        for member in get_args(annotation):
            yield from _members(member)
    elif get_origin(annotation) is Annotated:
        yield from _members(get_args(annotation)[0])
    else:
        yield annotation


def _as_meant(value: Any, annotation: Any) -> Any:
    """Undo other letter case in a choice, a decimal comma, 1e3 and a list without brackets."""
    members = [member for member in _members(annotation) if member is not type(None)]
    for member in members:
        if get_origin(member) is Literal and isinstance(value, str):
            for choice in get_args(member):
                if _spelling(str(choice)) == _spelling(value):
                    return choice
        # "5,120" could be either reading, so it is left to be refused.
        if member is float and re.fullmatch(r"-?(0,\d+|\d+,(\d{1,2}|\d{4,}))", str(value)):
            return value.replace(",", ".")
        if member is int and re.fullmatch(r"\d{1,9}(\.\d+)?e\+?\d{1,2}", str(value), re.IGNORECASE):
            return Decimal(value)
    is_list = len(members) == 1 and get_origin(members[0]) is list
    if is_list and isinstance(value, str):
        return re.split(r",\s+|,(?=\D)", value)
    return [value] if is_list and isinstance(value, dict) else value


class Settings(BaseModel):
    """A section of a settings file. Keys and choices may have any letter case."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _read_as_typed(cls, section: Any) -> Any:
        if not isinstance(section, dict):
            return section
        fields = {info.alias or name: info for name, info in cls.model_fields.items()}
        understood = {}
        for typed, value in section.items():
            key = _spelling(str(typed))
            if key not in fields:
                close = difflib.get_close_matches(key, fields, n=1)
                hint = f"did you mean {close[0]!r}? " if close else ""
                if key.isdigit():
                    hint = "a comma inside { } ends a value, so write a decimal point. "
                context = {"key": key, "advice": f"{hint}The keys here are {', '.join(fields)}"}
                raise PydanticCustomError("unknown_key", "unknown key '{key}'; {advice}", context)
            understood[key] = _as_meant(value, fields[key].annotation)
        return understood


@dataclass
class YamlFile:
    """A parsed file that remembers the line of every value."""

    name: str
    text: str
    content: Any = None
    lines: dict[Place, int] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "YamlFile":
        try:
            with path.open(encoding="utf-8-sig") as file:
                text = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except UnicodeDecodeError as error:
            line = error.object[: error.start].count(b"\n") + 1
            raise InputError(
                f"{path}, line {line}: this is not UTF-8 text; save it as YAML in UTF-8"
            ) from None
        return cls.parse(text, name=str(path))

    @classmethod
    def parse(cls, text: str, *, name: str) -> "YamlFile":
        if len(text) > MAX_BYTES:
            raise InputError(f"{name}: larger than the limit of {MAX_BYTES:,} characters")
        file = cls(name, text)
        try:
            file._refuse_deep_nesting()
            root = yaml.compose(text, yaml.CBaseLoader)
        except yaml.MarkedYAMLError as error:
            raise file._syntax_error(error) from None
        except yaml.reader.ReaderError as error:
            line = text.encode()[: error.position].count(b"\n") + 1
            raise file._error_on(line, "not YAML: it holds a control character") from None
        if not isinstance(root, yaml.MappingNode):
            raise file._error_on(1, "this is not a YAML file of 'key: value' lines")
        file.content = file._build(root, (), root.start_mark.line + 1)
        return file

    def validate(self, model: type[S], context: Any = None) -> S:
        try:
            return model.model_validate(self.content, context=context)
        except ValidationError as failure:
            errors = [(self._place_of(error), error) for error in failure.errors()]
        first = min((place for place, _ in errors), key=self.lines.__getitem__)
        # Of a union's branches, the one that got furthest is the one that was meant.
        within = (found for found in errors if found[0][: len(first)] == first)
        place, error = max(within, key=lambda f: (len(f[0]), not f[1]["type"].endswith("_type")))
        raise self.error(place, _explain(error))

    def error(self, place: Place, message: str) -> InputError:
        while place not in self.lines:
            place = place[:-1]
        return self._error_on(self.lines[place], message)

    @contextmanager
    def at(self, *place: str | int) -> Iterator[None]:
        """Give an error raised inside the line of this value."""
        try:
            yield
        except InputError as error:
            raise self.error(place, str(error)) from None
        except OSError as error:
            raise self.error(place, f"this path cannot be used: {error.strerror}") from None

    def _error_on(self, line: int, message: str) -> InputError:
        return InputError(f"{self.name}, line {line}: {message}")

    def _syntax_error(self, error: yaml.MarkedYAMLError) -> InputError:
        line = error.problem_mark.line if error.problem_mark else 0
        if "\t" in "".join(self.text.splitlines()[line : line + 1]):
            return self._error_on(line + 1, "a tab is not valid here in YAML; indent with spaces")
        start = error.context_mark
        context = f" {error.context} from line {start.line + 1}" if start else ""
        return self._error_on(
            line + 1,
            f"not valid YAML: {error.problem}{context}; "
            "write 'key: value' lines, evenly indented, and close every bracket and quote",
        )

    def _refuse_deep_nesting(self) -> None:
        # The composer recurses in C, so depth is checked on the flat event stream first.
        depth = 0
        for event in yaml.parse(self.text, yaml.CBaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH and event.start_mark:
                raise self._too_deep(event.start_mark.line + 1)

    def _too_deep(self, line: int) -> InputError:
        return self._error_on(line, f"nested deeper than the limit of {MAX_DEPTH} levels")

    def _build(self, node: yaml.Node, place: Place, line: int) -> Any:
        """Keep scalars as text: the schema knows their types, where YAML 1.1 would guess."""
        self.lines[place] = line
        if len(place) > MAX_DEPTH:
            raise self._too_deep(line)
        if len(self.lines) > MAX_VALUES:
            raise self._error_on(line, f"more than the limit of {MAX_VALUES:,} values")
        if isinstance(node, yaml.MappingNode):
            return self._build_mapping(node, place)
        if isinstance(node, yaml.SequenceNode):
            return [
                self._build(item, (*place, index), item.start_mark.line + 1)
                for index, item in enumerate(node.value)
            ]
        is_empty = not getattr(node, "style", None) and node.value.lower() in ("", "~", "null")
        return None if is_empty else node.value

    def _build_mapping(self, node: yaml.MappingNode, place: Place) -> dict[str, Any]:
        section: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key_node, value_node in node.value:
            line = key_node.start_mark.line + 1
            if not isinstance(key_node, yaml.ScalarNode):
                raise self._error_on(line, "a key must be a plain word")
            key = _spelling(key_node.value)
            if (*place, key) in self.lines:
                first = self.lines[*place, key]
                raise self._error_on(line, f"{key!r} is already given on line {first}; keep one")
            value = self._build(value_node, (*place, key), line)
            if key == "<<" and isinstance(value, dict):
                merged = value
            else:
                section[key] = value
        return merged | section

    def _place_of(self, error: ErrorDetails) -> Place:
        parts = list(error["loc"])
        if error["type"] == "unknown_key":
            parts.append(error["ctx"]["key"])
        place: Place = ()
        for part in parts:  # Pydantic's paths also hold the names of union branches.
            if (*place, part) in self.lines:
                place = (*place, part)
        return place


def _explain(error: ErrorDetails) -> str:
    key = next((p for p in reversed(error["loc"]) if re.fullmatch(r"[a-z_]+\d*", str(p))), "this")
    if error["type"] == "unknown_key":
        return error["msg"]
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    if error["type"] == "missing":
        return f"{key!r} is missing; add it"
    given = error["input"]
    if key == "format" and str(given).isdigit():
        return f"format {given} is not known here; it may need a newer canister-hil"
    shown = "empty" if given is None else f"{given!r:.60}"
    wanted = error["msg"]
    if error["type"] in ("model_type", "dict_type"):
        wanted = "Input should be a section of 'key: value' pairs"
    wanted = re.sub(r"^(Input|String|List|Tuple) should", "it should", wanted)
    return f"{key} is {shown}; {re.sub(r', unable to .*| after validation', '', wanted)}"


def validate_options(build: Callable[..., S], **options: Any) -> S:
    """Check settings given in Python or on the command line, with the same wording as a file's."""
    try:
        return build(**options)
    except ValidationError as failure:
        raise InputError(_explain(failure.errors()[0])) from None
