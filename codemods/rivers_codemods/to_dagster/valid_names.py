"""The names that Dagster accepts."""

import keyword
import re

_WORDS = """
    arg_dict bool conf config context dict float input input_arg_dict int meta output output_arg_dict
    str type
"""
RESERVED = frozenset([*keyword.kwlist, *_WORDS.split()])


def is_name(text: str) -> bool:
    """Whether Dagster accepts it as the name of an op, input, output, job, schedule or sensor."""
    return re.fullmatch(r"\w+", text, re.ASCII) is not None and text not in RESERVED


def is_key(text: str) -> bool:
    return re.fullmatch(r"[\w.-]+(/[\w.-]+)*", text, re.ASCII) is not None
