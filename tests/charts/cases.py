"""Makes up whole cases: calls of functions, templates with control flow, YAML, and values."""

from collections.abc import Callable
from random import Random

import samples
from expressions import FUNCTIONS, Expressions, literal
from probe import Case

ODD_ACTIONS = [
    *["0x1F", "0o17", "017", "0b11", "1_000", "1e3", "1.", ".5", "+3", "'a'", "'\\n'", "'é'", "0x1p-2", "1e", "09"],
    *["`raw\\n`", '"\\x41\\101\\u00e9"', '"\\q"', '"open', "nil", "(1)", "((1) | print)", "()", "1 2", "1 | 2", ""],
    *["$nope", "nope", "end", "else", "break", "$.Values.text.x", "$.Values.missing.x", "($.Values.missing).x"],
    *["$.Values.nothing.x", "(dict).a.b", "$.Values.text 1", "$.Release.Name", "$.Chart.Name", "$.Chart.nope"],
    *["$.Release.nope", "18446744073709551615", "print 1|print 2", "len 3", "index $.Values.names 9", "print -1"],
    *['index $.Values "nested" "a" "list" 1', "and 0 (fail `x`)", "or 1 (fail `x`)", "eq 1 2 1", "eq 1 1.0", "not"],
    *["eq $.Values.missing nil", "eq $.Values.names $.Values.names", "$.Values.missing | upper", "upper", "until 2.0"],
    *["repeat $.Values.count `a`", "repeat (int64 2) `a`", "tpl $.Values.snippet $", "$.Values.text | len", "1 |"],
]


def show(expression: str) -> str:
    """Prints a result in several ways, since each hides some difference."""
    return f"{{{{ $r := {expression} }}}}{{{{ typeOf $r }}}} {{{{ $r }}}} {{{{ toJson $r }}}}"


class Cases:
    def __init__(self, seed: int) -> None:
        self.random = Random(seed)
        self.expressions = Expressions(self.random)
        self.unused_functions: list[tuple[str, str, list[str]]] = []
        self.families: dict[str, tuple[int, Callable[[], Case]]] = {
            "functions": (56, self.function),
            "printf": (8, self.printf),
            "methods": (2, lambda: Case(show(self.expressions.method_call()))),
            "language": (17, lambda: Case(self.block(3, []))),
            "yaml": (12, self.yaml),
            "values": (5, self.values),
        }

    def next(self, families: list[str]) -> Case:
        [name] = self.random.choices(families, [self.families[name][0] for name in families])
        return self.families[name][1]()

    def function(self) -> Case:
        """Every function has its turn before any has another."""
        if not self.unused_functions:
            self.unused_functions = self.random.sample(FUNCTIONS, len(FUNCTIONS))
        name, _, kinds = self.unused_functions.pop()
        return Case(show(self.expressions.call(name, kinds, 2, 0.06)))

    def printf(self) -> Case:
        verb = literal(self.expressions.verb().replace("*", "4").replace("[2]", ""))
        operands = [self.expressions.of(kind, 1) for kind in ("text", "number", "int", "float", "any")]
        return Case("\n".join(f"{{{{ printf {verb} {operand} }}}}" for operand in operands))

    def action(self, text: str) -> str:
        opening = self.random.choice(["{{ ", "{{ ", "{{", "{{- ", "{{-\n"])
        closing = self.random.choice([" }}", " }}", "}}", " -}}", "\t-}}"])
        return opening + text + closing

    def operand(self, variables: list[str]) -> str:
        if variables and self.random.random() < 0.5:
            return self.random.choice(variables)
        operand = self.expressions.of(self.random.choice(["any", "any", "bool", "text"]), 1)
        return "$.Values.missing" if operand == "nil" else operand

    def block(self, depth: int, outer_variables: list[str]) -> str:
        variables, parts = list(outer_variables), []
        for _ in range(self.random.randint(1, 3)):
            parts.append(self.random.choice(["", "", "x", " ", "\n", " a \n  ", "\t\r\n", "}} {", "- "]))
            if depth > 0 and self.random.random() < 0.55:
                maker = self.random.choice([self.branch, self.branch, self.loop, self.loop, self.named])
                parts.append(maker(depth - 1, variables))
            else:
                parts.append(self.statement(variables))
        return "".join(parts) + self.random.choice(["", " ", "\n"])

    def statement(self, variables: list[str]) -> str:
        """It adds the variable that it declares, if any."""
        chance, operand = self.random.random(), self.operand(variables)
        assignable = [name for name in variables if name != "."]
        if chance < 0.05:
            return self.action(self.random.choice(ODD_ACTIONS))
        if chance < 0.1:
            return self.random.choice(["{{/* a }} remark */}}", "{{- /* two\nlines */ -}}"])
        if chance < 0.3:
            variables.append(self.random.choice(["$a", "$b", "$é_1"]))
            return self.action(f"{variables[-1]} := {operand}")
        if chance < 0.45 and assignable:
            return self.action(f"{self.random.choice(assignable)} = {operand}")
        return self.action(operand + self.random.choice(["", "", " | quote", " | default 1 | toJson", " | kindOf"]))

    def branch(self, depth: int, variables: list[str]) -> str:
        keyword = self.random.choice(["if", "with"])
        inner = [*variables, "."] if keyword == "with" else list(variables)
        condition = self.operand(variables)
        if self.random.random() < 0.2:
            condition = f"$c := {condition}"
            inner.append("$c")
        text = self.action(f"{keyword} {condition}") + self.block(depth, inner)
        if self.random.random() < 0.3:
            text += self.action(f"else {keyword} {self.operand(variables)}") + self.block(depth, inner)
        if self.random.random() < 0.5:
            text += self.action("else") + self.block(depth, variables)
        return text + self.action("end")

    def loop(self, depth: int, variables: list[str]) -> str:
        names = self.random.choice([[], ["$v"], ["$k", "$v"]])
        subject = self.expressions.of(self.random.choice(["list", "dict"] * 5 + ["index", "nil"]), 1)
        head = f"{', '.join(names)} := {subject}" if names else subject
        inner = [*variables, *names, "."]
        text = self.action(f"range {head}") + self.block(depth, inner)
        if self.random.random() < 0.3:
            jump = self.action(self.random.choice(["break", "continue"]))
            text += self.action(f"if {self.operand(inner)}") + jump + self.action("end") + "after"
        if self.random.random() < 0.3:
            text += self.action("else") + self.block(depth, variables)
        return text + self.action("end")

    def named(self, depth: int, variables: list[str]) -> str:
        # All the cases of a run share their names.
        name = f'"t{self.random.getrandbits(40):x}"'
        body = self.block(depth, [])
        form = self.random.choice(["block", "tpl", "template", "include"] if depth == 2 else ["block", "tpl"])
        context = f'(dict "Values" $.Values "got" {self.operand(variables)})'
        body += self.action(".got")
        if form == "tpl":
            return self.action(f"tpl {literal(body)} {context}")
        if form == "block":
            return self.action(f"block {name} {context}") + body + self.action("end")
        use = f"{form} {name} {context}" + (" | nindent 2" if form == "include" else "")
        return self.action(f"define {name}") + body + self.action("end") + self.action(use)

    def tree(self, depth: int) -> str:
        chance = self.random.random()
        if depth == 0 or chance < 0.3:
            texts = samples.YAML_TEXTS * 2 + samples.WORDS + samples.NUMBER_TEXTS
            return literal(self.random.choice(texts)) if self.random.random() < 0.7 else self.expressions.anything(0)
        children = [self.tree(depth - 1) for _ in range(self.random.randrange(5))]
        if chance < 0.55:
            return f"({' '.join(['list', *children])})"
        keys = self.random.choice([samples.KEYS, samples.KEYS, samples.YAML_TEXTS])
        return f"({' '.join(['dict', *(f'{literal(self.random.choice(keys))} {child}' for child in children)])})"

    def document(self) -> str:
        lines = []
        for key in self.random.sample(samples.YAML_KEYS, self.random.randint(1, 3)):
            scalar = self.random.choice(samples.YAML_SCALARS)
            shapes = ["{}: {}", "{}: {} # remark", "{}:\n  tag: {}", "{}:\n- {}", "{0}:\n  p: &x {1}\n  q: *x"]
            shapes.append("{0}:\n  p: &m\n    k: {1}\n  q:\n    <<: *m\n    own: 1")
            lines.append(self.random.choice(shapes).format(key, scalar))
        return self.random.choice(["", "", "---\n"]) + "\n".join(lines) + "\n"

    def yaml(self) -> Case:
        if self.random.random() < 0.25:
            # The words of a parser's error are its own.
            read = f"{{{{ $r := fromYaml {literal(self.document())} }}}}"
            return Case(read + '{{ if hasKey $r "Error" }}error{{ else }}{{ $r }} {{ toJson $r }}{{ end }}')
        writer = self.random.choice(["toYaml"] * 6 + ["toYamlPretty", "toJson"])
        return Case(f"{{{{ {writer} {self.tree(3)} }}}}")

    def values(self) -> Case:
        flags = []
        for _ in range(self.random.randrange(3)):
            flag = self.random.choice(["--set", "--set", "--set-string"])
            flags += [flag, f"{self.random.choice(samples.SET_PATHS)}={self.random.choice(samples.SET_VALUES)}"]
        template = '{{ range $k, $v := omit .Values "mixed" "snippet" }}{{ printf "%s=%#v " $k $v }}{{ end }}'
        return Case(template, self.document(), tuple(flags))
