"""Matches the schemas' patterns, and makes up text that matches them."""

import functools
import importlib
import re
import string
import warnings
from random import Random
from typing import Any

import regex

# Python's own parser of patterns has no public name.
PARSER = importlib.import_module("re._parser")

PLAIN = string.ascii_lowercase + string.digits
ALPHABET = PLAIN + string.ascii_uppercase + string.punctuation + " "
CATEGORIES = {"DIGIT": r"\d", "WORD": r"\w", "SPACE": r"\s", "NOT_DIGIT": r"\D", "NOT_WORD": r"\W", "NOT_SPACE": r"\S"}


@functools.cache
def _compiled(pattern: str) -> Any:
    try:
        return regex.compile(pattern)
    except regex.error:
        return None


def matches(pattern: str, text: str) -> bool:
    """The patterns are written for Java. One that the `regex` library cannot read matches everything."""
    compiled = _compiled(pattern)
    try:
        return compiled is None or compiled.search(text, timeout=1) is not None
    except TimeoutError:
        return False


def make_text(pattern: str, shortest: int, longest: int, random: Random) -> str | None:
    """Returns text of a fitting length that matches the pattern, or None if many attempts found none."""
    # A plain word is the likeliest to be unique, and it suits most patterns.
    length = min(max(shortest, 10), longest)
    word = "".join(random.choice(PLAIN if place else string.ascii_lowercase) for place in range(length))
    if matches(pattern, word):
        return word
    tree = _parsed(pattern)
    if tree is None:
        return None
    for attempt in range(200):
        repeats = random.choice([1, 2, 4, 8, shortest // 2, shortest]) if attempt else 6
        text = _expand(tree, repeats, PLAIN if attempt < 100 else ALPHABET, random)
        if max(shortest, 1) <= len(text) <= longest and matches(pattern, text):
            return text
    return None


@functools.cache
def _parsed(pattern: str) -> Any:
    """Parses the pattern, after narrowing to ASCII the classes that Python's parser lacks."""
    # Java allows flags in the middle of a pattern, and a dash after a class as a character.
    pattern = pattern.replace("(?i)", "").replace(r"\w-", r"\w\-")
    simplified = ""
    in_class = False
    for token in re.findall(r"\\[pP]\{\w+\}|\\[pP]\w|\\x\{\w+\}|\(\?<[A-Za-z]\w*>|\\.|.", pattern, re.DOTALL):
        if token[:2] in (r"\p", r"\P"):
            members = "".join(re.escape(character) for character in ALPHABET if matches(token, character)) or r"\x00"
            token = members if in_class else f"[{members}]"
        elif token.startswith(r"\x{"):
            token = rf"\U{int(token[3:-1], 16):08x}"
        elif token.startswith("(?<"):
            token = "("
        elif token == r"\z":
            token = "$"
        elif token in "[]":
            in_class = token == "["
        simplified += token
    try:
        with warnings.catch_warnings(action="ignore"):
            return PARSER.parse(simplified)
    except (re.error, OverflowError):
        return None


def _expand(tree: Any, repeats: int, preferred: str, random: Random) -> str:
    """Anchors and look-arounds add nothing, so the caller has to check the result."""
    text = ""
    for opcode, argument in tree:
        kind = str(opcode)
        if kind == "LITERAL":
            text += chr(argument)
        elif kind == "ANY":
            text += random.choice(preferred)
        elif kind == "NOT_LITERAL":
            text += random.choice(preferred.replace(chr(argument), ""))
        elif kind == "IN":
            text += random.choice(_members(tuple(argument), preferred))
        elif kind == "BRANCH":
            text += _expand(random.choice(argument[1]), repeats, preferred, random)
        elif kind == "SUBPATTERN":
            text += _expand(argument[3], repeats, preferred, random)
        elif kind.endswith("_REPEAT"):
            fewest, most, body = argument
            is_group = len(body) > 1 or any(str(inner) in ("SUBPATTERN", "BRANCH") for inner, _ in body)
            # Groups nest, so repeating them as often as characters would make very long text.
            wanted = random.randint(0, min(repeats, 3)) if is_group else repeats
            for _ in range(min(max(fewest, wanted), most)):
                text += _expand(body, repeats, preferred, random)
    return text


@functools.cache
def _members(items: tuple[Any, ...], preferred: str) -> str:
    for alphabet in (preferred, ALPHABET):
        if members := "".join(character for character in alphabet if _in_class(items, character)):
            return members
    return "a"


def _in_class(items: tuple[Any, ...], character: str) -> bool:
    negated = False
    found = False
    for opcode, argument in items:
        kind = str(opcode)
        if kind == "NEGATE":
            negated = True
        elif kind == "LITERAL":
            found |= ord(character) == argument
        elif kind == "RANGE":
            found |= argument[0] <= ord(character) <= argument[1]
        elif kind == "CATEGORY":
            found |= matches(CATEGORIES[str(argument).removeprefix("CATEGORY_")], character)
    return found != negated
