"""A launch document or run config as typed, in JSON or YAML, with the line and column of each part."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, BinaryIO

import yaml

from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.findings import Finding, Rule, Severity
from rivers_dagster.launch.document import MAX_DEPTH
from rivers_dagster.launch.problems import INVALID, Path, Problem

SYNTAX = Rule("launch-syntax", Severity.ERROR, "The document is not valid JSON or YAML, or repeats a key.")

MAX_BYTES = 16 * 2**20
MAX_VALUES = 1_000_000
_TOO_DEEP = f"Nested more than {MAX_DEPTH} levels deep."
_TOO_MANY = f"It has more than {MAX_VALUES:,} values, with any aliases written out."
_USUAL_CAUSES = {
    "```": "This line has a Markdown fence.",
    "\u201c": "This line has a curly quote.",
    "\t": "This line has a tab.",
}
_JSON_CAUSES = {
    r"\s*(//|/\*|#)": "JSON has no comments.",
    r"(?<=,)\s*[]}]|,\s*[]}]": "JSON takes no comma after the last entry.",
}


class Unreadable(Exception):
    def __init__(self, message: str, line: int = 1, column: int = 1) -> None:
        super().__init__(message)
        self.line, self.column = line, column


class _Loader(yaml.CSafeLoader):
    """Dates stay text, as in Dagster's Launchpad."""


def _number(loader: _Loader, node: Any) -> int | float:
    is_integer = node.tag.endswith(":int")
    if ":" in node.value or (is_integer and re.fullmatch(r"[-+]?0[\d_]+", node.value)):
        message = "YAML reads 010 as 8, and 1:30 as 90. Write this as a plain number, or put it in quotes."
        raise Unreadable(message, *_position(node.start_mark))
    return loader.construct_yaml_int(node) if is_integer else loader.construct_yaml_float(node)


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
_Loader.add_constructor("tag:yaml.org,2002:int", _number)
_Loader.add_constructor("tag:yaml.org,2002:float", _number)


@dataclass(frozen=True)
class Text:
    name: str
    text: str

    @classmethod
    def read(cls, name: str, stream: BinaryIO) -> "Text":
        raw = stream.read(MAX_BYTES + 1)
        if len(raw) > MAX_BYTES:
            raise RiversDagsterError(f"{name} is larger than {MAX_BYTES // 2**20} MiB.")
        try:
            return cls(name, raw.decode(json.detect_encoding(raw)))
        except UnicodeDecodeError as error:
            raise RiversDagsterError(f"{name} is not UTF-8 (byte {error.start}). Save it as UTF-8.") from None

    @cached_property
    def is_json(self) -> bool:
        if self.name.lower().endswith((".json", ".yaml", ".yml")):
            return self.name.lower().endswith(".json")
        with suppress(ValueError, RecursionError):
            json.loads(self.text)
            return True
        return False

    def parse(self) -> Any:
        """Raises `Unreadable`. An empty document launches as defined."""
        try:
            if self.is_json and self.text.strip():
                return _within_limit(json.loads(self.text, object_pairs_hook=self._object))
            self._refuse_repeats()
            value = _Loader("").construct_document(self._root) if self._root else None
        except json.JSONDecodeError as error:
            start = len(self.text[: error.pos].rstrip())
            causes = (
                cause for mark, cause in _JSON_CAUSES.items() if re.compile(mark).match(self.text, start)
            )
            raise self._invalid(f"JSON: {error.msg}", error.lineno, error.colno, *causes) from None
        except yaml.MarkedYAMLError as error:
            # The parser's own text quotes the line, which may hold a secret.
            reason = re.sub(r" ?'[^']{2,}'", "", " ".join(filter(None, [error.context, error.problem])))
            raise self._invalid(f"YAML: {reason}", *_position(error.problem_mark)) from None
        except (yaml.YAMLError, ValueError):
            raise Unreadable("It holds a control character or a malformed number.") from None
        except RecursionError:
            raise Unreadable(_TOO_DEEP) from None
        return {} if value is None else value

    def _invalid(self, reason: str, line: int, column: int, *causes: str) -> Unreadable:
        lines = self.text.split("\n")[:line]
        found = [*causes, *(cause for mark, cause in _USUAL_CAUSES.items() if mark in lines[-1])]
        # A parser may stumble some lines below one of these.
        found += (
            f"Line {number} has a no-break space." for number, each in enumerate(lines, 1) if "\xa0" in each
        )
        return Unreadable(" ".join([f"Not valid {reason}.", *found[:1]]), line, column)

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) < len(pairs):
            with suppress(yaml.YAMLError):
                self._refuse_repeats()
            raise Unreadable("A key is given twice, so its first value would be lost.")
        return found

    @cached_property
    def _root(self) -> yaml.Node | None:
        text = self.text
        if self.is_json:
            # JSON is YAML but for tabs and escaped surrogates, of which only the width matters here.
            text = re.sub(r"(?i)\\(ud[89a-f])", r"_\1", text).replace("\t", " ")
        # For each open collection, whether it is a mapping. A mapping's keys are not counted as values.
        is_mapping: list[bool] = []
        values = 0.0
        for event in yaml.parse(text, _Loader):
            if isinstance(event, yaml.NodeEvent):
                values += 0.5 if is_mapping and is_mapping[-1] else 1
            if isinstance(event, yaml.CollectionStartEvent):
                is_mapping.append(isinstance(event, yaml.MappingStartEvent))
            elif isinstance(event, yaml.CollectionEndEvent):
                is_mapping.pop()
            if len(is_mapping) > MAX_DEPTH:
                raise Unreadable(_TOO_DEEP, *_position(event.start_mark))
            if values > MAX_VALUES:
                raise Unreadable(_TOO_MANY)
        root: yaml.Node | None = yaml.compose(text, _Loader)
        return root

    def _refuse_repeats(self) -> None:
        waiting = [self._root]
        for _ in range(MAX_VALUES):
            if not waiting:
                return
            seen = set()
            for name, key, value in _children(waiting.pop()):
                if name in seen and name != "<<":
                    message = f"{name!r} is given twice, so its first value would be lost."
                    raise Unreadable(message, *_position(key.start_mark))
                seen.add(name)
                waiting.append(value)
            if len(waiting) > MAX_VALUES:
                break
        raise Unreadable(_TOO_MANY)

    def finding(self, problem: Problem) -> Finding:
        line, column = self._locate(problem.path, at_value=problem.rule is INVALID)
        asset = str(problem.path[1]) if problem.path[:1] == ("assets",) and problem.path[1:] else None
        return Finding(problem.rule.id, problem.rule.severity, str(problem), asset, self.name, line, column)

    def unreadable(self, error: Unreadable) -> Finding:
        return Finding(SYNTAX.id, SYNTAX.severity, str(error), None, self.name, error.line, error.column)

    def _locate(self, path: Path, at_value: bool) -> tuple[int, int]:
        """Of what the document lacks, the place of the nearest part that it has."""
        with suppress(yaml.YAMLError, Unreadable):
            key = node = self._root
            for part in path:
                if (child := self._index(node).get(str(part))) is None:
                    break
                key, node = child
            else:
                key = node if at_value else key
            return _position(key and key.start_mark)
        return 1, 1

    @cached_property
    def _indexes(self) -> dict[int, dict[str, tuple[yaml.Node, yaml.Node]]]:
        return {}

    def _index(self, node: yaml.Node | None) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        if id(node) not in self._indexes:
            self._indexes[id(node)] = {name: (key, value) for name, key, value in _children(node)}
        return self._indexes[id(node)]


def _within_limit(document: Any) -> Any:
    level, count = [document], 0
    while level:
        count += len(level)
        if count > MAX_VALUES:
            raise Unreadable(_TOO_MANY)
        containers = (
            each.values() if isinstance(each, dict) else each
            for each in level
            if isinstance(each, dict | list)
        )
        level = [value for container in containers for value in container]
    return document


def _children(node: yaml.Node | None) -> Iterator[tuple[str, yaml.Node, yaml.Node]]:
    if isinstance(node, yaml.MappingNode):
        yield from ((str(key.value), key, value) for key, value in node.value)
    elif isinstance(node, yaml.SequenceNode):
        yield from ((str(index), item, item) for index, item in enumerate(node.value))


def _position(mark: Any) -> tuple[int, int]:
    return (mark.line + 1, mark.column + 1) if mark else (1, 1)
