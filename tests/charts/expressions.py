"""Makes up calls of template functions, mostly with arguments of the right types."""

import json
from collections.abc import Callable
from random import Random

import samples

# Each row has the kind of the result, the kinds of the arguments, and the functions of that shape. A kind
# that ends in `*` is repeated. Functions that draw at random or read the clock cannot be compared.
SIGNATURES = [
    ("text", "", "hello"),
    ("text", "text", "trim upper lower title untitle nospace initials swapcase snakecase camelcase kebabcase"),
    ("text", "text", "sha1sum sha256sum sha512sum adler32sum b64enc b32enc regexQuoteMeta getHostByName"),
    ("text", "encoded", "b64dec b32dec"),
    ("text", "int text", "abbrev trunc repeat wrap indent nindent"),
    ("text", "int int text", "abbrevboth substr"),
    ("text", "int piece text", "wrapWith"),
    ("text", "piece text", "trimAll trimall trimPrefix trimSuffix"),
    ("bool", "piece text", "contains hasPrefix hasSuffix"),
    ("text", "piece piece text", "replace"),
    ("text", "text text int", "plural"),
    ("text", "any*", "quote squote cat print println html js urlquery"),
    ("text", "any", "toString typeOf kindOf toJson mustToJson toPrettyJson mustToPrettyJson toRawJson mustToRawJson"),
    ("text", "any", "toYaml mustToYaml toYamlPretty"),
    ("text", "dict", "toToml"),
    ("text", "format any*", "printf"),
    ("text", "piece list", "join"),
    ("any", "piece text", "split"),
    ("any", "piece int text", "splitn"),
    ("list", "piece text", "splitList"),
    ("list", "list", "toStrings sortAlpha compact mustCompact rest mustRest initial mustInitial reverse mustReverse"),
    ("list", "list", "uniq mustUniq"),
    ("any", "list", "first mustFirst last mustLast"),
    ("list", "list any", "append push mustAppend mustPush prepend mustPrepend"),
    ("list", "list any*", "without mustWithout"),
    ("bool", "any list", "has mustHas"),
    ("list", "list index*", "slice mustSlice"),
    ("list", "list*", "concat"),
    ("list", "int list", "chunk mustChunk"),
    ("list", "any*", "list tuple"),
    ("list", "int", "until"),
    ("list", "int int int", "untilStep"),
    ("text", "int*", "seq"),
    ("number", "numberText", "atoi"),
    ("number", "number", "int int64 float64 toDecimal add1 add1f ceil floor"),
    ("number", "number number", "sub div mod"),
    ("number", "number number*", "add mul max biggest min addf subf mulf divf maxf minf"),
    ("number", "number int", "round"),
    ("number", "number int float", "round"),
    ("number", "list", "len"),
    ("any", "any any", "default and or"),
    ("any", "any*", "coalesce"),
    ("bool", "any*", "all any"),
    ("bool", "any", "empty not"),
    ("any", "any any bool", "ternary"),
    ("any", "text any", "required"),
    ("any", "text", "fail"),
    ("any", "any", "deepCopy mustDeepCopy"),
    ("bool", "any any", "deepEqual"),
    ("bool", "type any", "typeIs typeIsLike kindIs"),
    ("bool", "text text", "eq ne lt le gt ge"),
    ("bool", "int int", "eq ne lt le gt ge"),
    ("bool", "scalar scalar", "eq lt"),
    ("any", "list index", "index"),
    ("any", "dict key", "get index"),
    ("dict", "any*", "dict"),
    ("dict", "ownDict key any", "set"),
    ("dict", "ownDict key", "unset"),
    ("bool", "dict key", "hasKey"),
    ("list", "key dict*", "pluck"),
    ("dict", "dict key*", "pick omit"),
    ("dict", "ownDict ownDict ownDict*", "merge mustMerge mergeOverwrite mustMergeOverwrite"),
    ("any", "key key* any dict", "dig"),
    ("list", "dict", "keys values"),
    ("any", "json", "fromJson mustFromJson fromJsonArray"),
    ("text", "path", "base dir clean ext osBase osDir osClean osExt"),
    ("bool", "path", "isAbs osIsAbs"),
    ("bool", "pattern text", "regexMatch mustRegexMatch"),
    ("text", "pattern text", "regexFind mustRegexFind"),
    ("list", "pattern text int", "regexFindAll mustRegexFindAll regexSplit mustRegexSplit"),
    ("text", "pattern text replacement", "regexReplaceAll mustRegexReplaceAll"),
    ("text", "pattern text replacement", "regexReplaceAllLiteral mustRegexReplaceAllLiteral"),
    ("bool", "constraint version", "semverCompare"),
    ("object", "version", "semver"),
    ("text", "layout moment", "date"),
    ("text", "layout moment zone", "dateInZone date_in_zone"),
    ("text", "moment", "htmlDate"),
    ("text", "moment zone", "htmlDateInZone"),
    ("object", "duration time", "dateModify date_modify mustDateModify must_date_modify"),
    ("object", "date", "toDate mustToDate"),
    ("text", "time", "unixEpoch"),
    ("text", "number", "duration"),
    ("text", "duration", "durationRound"),
    ("dict", "url", "urlParse"),
    ("text", "urlParts", "urlJoin"),
]
FUNCTIONS = [(name, result, kinds.split()) for result, kinds, names in SIGNATURES for name in names.split()]
# These take the time from the clock when their argument is no time, or would change the chart's values.
KINDS_THAT_STAY_RIGHT = {"moment", "ownDict"}
TEXTS = {
    "numberText": samples.NUMBER_TEXTS,
    "encoded": samples.ENCODED,
    "piece": ["", " ", "a", "o", "-", ",", ".", "\n", "ab", "hello", "ld", "é", "_-"],
    "key": samples.KEYS,
    "json": samples.JSON_TEXTS,
    "path": samples.PATHS,
    "pattern": samples.PATTERNS,
    "replacement": samples.REPLACEMENTS,
    "version": samples.VERSIONS * 4 + samples.BAD_VERSIONS,
    "layout": samples.LAYOUTS,
    "zone": samples.ZONES,
    "duration": samples.DURATIONS,
    "url": samples.URLS,
    "type": ["string", "int", "int64", "float64", "bool", "map", "slice", "invalid", "[]interface {}", "<nil>"],
}
FIELDS = {
    "text": ["text", "blank", "image.tag", "nested.a.b.c"],
    "number": ["zero", "count", "large", "ratio"],
    "bool": ["enabled", "disabled"],
    "list": ["none", "names", "mixed", "image.pullSecrets"],
    "dict": ["bare", "image", "nested", "nested.a"],
    "nil": ["nothing", "missing", "image.missing"],
}
VERSION_METHODS = ["Major", "Minor", "Patch", "Prerelease", "Metadata", "Original", "String", "IncPatch", "IncMajor"]
TIME_METHODS = ["Year", "Month", "Day", "Hour", "Weekday", "YearDay", "Unix", "UnixMilli", "UTC", "IsZero", "String"]


def literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\ufeff", "\\ufeff")


class Expressions:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.makers: dict[str, Callable[[int], str]] = {
            "text": lambda _: literal(random.choice(samples.WORDS)),
            "int": lambda _: str(random.choice(samples.INTEGERS)),
            "index": lambda _: str(random.choice([0, 0, 1, 1, 2, 3, -1])),
            "float": lambda _: random.choice(samples.FLOATS),
            "bool": lambda _: random.choice(["true", "false"]),
            "nil": lambda _: "nil",
            "number": self.number,
            "scalar": lambda _: self.of(random.choice(["text", "number", "int", "bool", "nil"]), 0),
            "any": self.anything,
            "list": self.list_,
            "dict": self.dict_,
            "ownDict": lambda depth: f"(deepCopy {self.dict_(max(depth, 2))})",
            "format": self.format_,
            "constraint": self.constraint,
            "date": self.date,
            "time": lambda _: f"(toDate {self.date(0)})",
            "moment": lambda _: random.choice([self.of("time", 0), str(random.choice(samples.LARGE_INTEGERS[:6]))]),
            "urlParts": self.url_parts,
        }

    def of(self, kind: str, depth: int) -> str:
        """Returns an operand of this kind, with calls nested in it at most `depth` deep."""
        if kind in TEXTS:
            return literal(self.random.choice(TEXTS[kind]))
        chance = self.random.random()
        if kind in FIELDS and chance < 0.15:
            return f"$.Values.{self.random.choice(FIELDS[kind])}"
        producers = [function for function in FUNCTIONS if function[1] == kind]
        if producers and depth > 0 and chance > 0.85:
            name, _, kinds = self.random.choice(producers)
            return f"({self.call(name, kinds, depth - 1, 0)})"
        return self.makers[kind](depth)

    def call(self, name: str, kinds: list[str], depth: int, mistakes: float) -> str:
        """`mistakes` is the chance that an argument has any type at all."""
        arguments = []
        for kind in kinds:
            for _ in range(self.random.choice([0, 1, 1, 2, 2, 3]) if kind.endswith("*") else 1):
                wanted = kind.rstrip("*")
                if wanted not in KINDS_THAT_STAY_RIGHT and self.random.random() < mistakes:
                    arguments.append(self.of(self.random.choice(["text", "int", "bool", "nil", "list", "dict"]), 0))
                else:
                    arguments.append(self.of(wanted, depth))
        text = " ".join([name, *arguments])
        if arguments and kinds != ["date"] and arguments[-1] != "nil" and self.random.random() < 0.25:
            text = " ".join([arguments[-1], "|", name, *arguments[:-1]])
        # Helm gives these in a random order.
        return f"{text} | sortAlpha" if name in ("keys", "values") else text

    def method_call(self) -> str:
        if self.random.random() < 0.5:
            return f"{self.of('time', 0)}.{self.random.choice(TIME_METHODS)}"
        version = f"(semver {self.of('version', 0)})"
        if self.random.random() < 0.4:
            method = self.random.choice(["Compare", "LessThan", "GreaterThan", "Equal"])
            return f"{version}.{method} (semver {self.of('version', 0)})"
        return f"{version}.{self.random.choice(VERSION_METHODS)}"

    def number(self, _depth: int) -> str:
        integer = self.random.choice(samples.INTEGERS + samples.LARGE_INTEGERS)
        choices = [str(integer), f"(int64 {integer})", self.of("float", 0), self.of("numberText", 0)]
        return self.random.choice(choices)

    def anything(self, depth: int) -> str:
        kinds = ["text", "text", "number", "int", "bool", "nil"] + (["list", "dict", "dict"] if depth > 0 else [])
        return self.of(self.random.choice(kinds), depth)

    def list_(self, depth: int) -> str:
        if self.random.random() < 0.15:
            return self.random.choice(['(splitList "," "b,a,,b")', "(until 4)", "(rest list)"])
        items = [self.anything(depth - 1) for _ in range(self.random.randrange(5))]
        return f"({' '.join(['list', *items])})"

    def dict_(self, depth: int) -> str:
        parts = ["dict"]
        for _ in range(self.random.randrange(4)):
            key = literal(self.random.choice(samples.KEYS[: self.random.choice([4, len(samples.KEYS)])]))
            parts += [key, self.anything(depth - 1)]
        return f"({' '.join(parts)})"

    def verb(self) -> str:
        choose = self.random.choice
        flags = choose(["", "", "", "", "-", "+", "0", "#", " ", "+0", "-0", "# ", "#0"])
        width = choose(["", "", "", "", "", "3", "8", "12", "*", "[1]", "[2]"])
        precision = choose(["", "", "", "", "", ".", ".0", ".2", ".5", ".*"])
        return f"%{flags}{width}{precision}{choose('vvvvsssdddqqffgetxXobcUTEGO%z')}"

    def format_(self, _depth: int) -> str:
        verbs = [self.verb() for _ in range(self.random.randint(1, 3))]
        return literal("|".join(verbs) + self.random.choice(["", "", "", "", " é", "%", "%[9]d", "%[x]d"]))

    def constraint(self, _depth: int) -> str:
        choose = self.random.choice
        text = choose(samples.VERSION_OPERATORS) + choose(samples.VERSION_BOUNDS)
        for _ in range(choose([0, 0, 0, 1, 1, 2])):
            joint = choose([" ", ", ", ",", " || ", "||", " - "])
            text += joint + ("" if joint == " - " else choose(samples.VERSION_OPERATORS))
            text += choose(samples.VERSION_BOUNDS)
        return literal(text if self.random.random() < 0.95 else choose(samples.BAD_VERSIONS))

    def date(self, _depth: int) -> str:
        layout, texts = self.random.choice(samples.DATES)
        return f"{literal(layout)} {literal(self.random.choice(texts))}"

    def url_parts(self, _depth: int) -> str:
        if self.random.random() < 0.5:
            return f"(urlParse {self.of('url', 0)})"
        keys = self.random.sample(["scheme", "host", "path", "query", "opaque", "fragment", "userinfo"], 3)
        texts = ["", "http", "a:b", "/a b", "é?#", "h:80", "u%20:p@", "x=1&y", "//p"]
        return f"(dict {' '.join(f'{literal(key)} {literal(self.random.choice(texts))}' for key in keys)})"
