"""The `key=value,key=value` part of a generator spec or a collection filter."""

import math
from collections.abc import Collection

from workdepth.graphs.options import GraphError


def split_settings(text: str, known: Collection[str]) -> dict[str, str]:
    settings: dict[str, str] = {}
    for item in filter(str.strip, text.split(",")):
        key, _, value = (part.strip() for part in item.partition("="))
        if key not in known:
            raise GraphError(f"unknown key {key!r}; the keys are {', '.join(known)}")
        if key in settings:
            raise GraphError(f"{key} is given twice")
        settings[key] = value
    return settings


def parse_value(key: str, text: str, kind: type) -> object:
    if kind is bool:
        if text.lower() not in ("true", "yes", "1", "false", "no", "0"):
            raise GraphError(f"{key} must be true or false, not {text!r}")
        return text.lower() in ("true", "yes", "1")
    if kind is int:
        return parse_whole(key, text)
    return parse_number(key, text) if kind is float else text


def parse_number(key: str, text: str) -> float:
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise GraphError(f"{key} must be a number, not {text!r}")


def parse_whole(key: str, text: str) -> int:
    """Read a whole number, which may be written as `1e6`."""
    number = parse_number(key, text)
    if not number.is_integer():
        raise GraphError(f"{key} must be a whole number, not {text!r}")
    return int(text) if text.isdecimal() else int(number)
