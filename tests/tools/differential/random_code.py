"""Random functions and expressions over the whole spec language, typed so that most are valid."""

import random
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Names:
    """What is in scope. Lists may be changed only by the function that made them."""

    integers: tuple = ()
    sequences: tuple = ()
    functions: tuple = ()  # (name, number of arguments)
    own_integers: tuple = ()
    own_lists: tuple = ()
    in_loop: bool = False

    def plus(self, **more):
        return replace(self, **{kind: getattr(self, kind) + new for kind, new in more.items()})


@dataclass
class Writer:
    rng: random.Random
    serial: int = field(default=0)

    def fresh(self, stem):
        self.serial += 1
        return f"{stem}{self.serial}"

    def one_of(self, *makers):
        return self.rng.choice(makers)()

    def constant(self):
        if self.rng.random() < 0.04:
            return f"({self.rng.choice([2**31, 2**63, -(2**63), 2**64 - 1, 3**50])})"
        return f"({self.rng.choice([0, 1, 1, 2, 2, 3, 4, 5, 7, 8, 16, -1, -2, -3, -8])})"

    def small(self, names, depth, low, count):
        return f"({self.integer(names, depth)} % {count} + {low})"

    def integer(self, names, depth):
        rng = self.rng
        if depth <= 0 or rng.random() < 0.1:
            return rng.choice(names.integers) if rng.random() < 0.7 else self.constant()

        def sub():
            return self.integer(names, depth - 1)

        def items():
            return self.iterable(names, depth - 1)

        def operator():
            return f"({sub()} {rng.choice('+-+-*&|^^')} {sub()})"

        def division():
            divisor = rng.choice([2, 3, 4, 5, 8, -2, -3]) if rng.random() < 0.8 else sub()
            return f"({sub()} {rng.choice(['//', '%'])} {divisor})"

        def shift():
            count = self.small(names, depth - 1, -(rng.random() < 0.15), rng.choice([3, 5, 70]))
            return f"({sub()} {rng.choice(['<<', '>>'])} {rng.choice([count, 1, 2])})"

        def lookup():
            index = sub() if rng.random() < 0.2 else self.small(names, depth - 1, -1, 2)
            return f"{self.sequence(names, depth - 1)}[{index}]"

        def call():
            if not names.functions:
                return operator()
            name, count = rng.choice(names.functions)
            arguments = ", ".join(sub() for _ in range(count))
            return f"{name}(*[{arguments}])" if rng.random() < 0.2 else f"{name}({arguments})"

        def applied():
            name = self.fresh("p")
            body = self.integer(names.plus(integers=(name,)), depth - 1)
            return rng.choice(["(lambda {0}: {1})({2})", "(lambda {0}={2}: {1})()"]).format(
                name, body, sub()
            )

        def chosen_function():
            first, second = (self.integer(names.plus(integers=("q",)), depth - 1) for _ in "ab")
            index = self.small(names, 0, 0, 2)
            return f"(lambda q: {first}, lambda q: {second})[{index}]({sub()})"

        def rare():
            return self.one_of(
                lambda: f"({rng.choice('-~+')}{sub()})",
                lambda: f"abs({sub()})",
                lambda: f"({sub()}).bit_length()",
                lambda: f"({sub()}).bit_count()",
                lambda: f"divmod({sub()}, {sub()})[{rng.randrange(2)}]",
                lambda: f"({rng.choice([2, 4, sub()])} ** {self.small(names, 0, 0, 3)})",
                lambda: f"({sub()} {rng.choice(['and', 'or'])} {sub()})",
                lambda: f"({self.boolean(names, depth - 1)} {rng.choice('+&|*')} {sub()})",
                lambda: f"len({self.sequence(names, depth - 1)})",
                lambda: f"len({self.range(names, depth - 1)})",
                lambda: f"{self.range(names, depth - 1)}[{sub()}]",
                lambda: f"{self.sequence(names, depth - 1)}.count({sub()})",
                lambda: f"{self.sequence(names, depth - 1)}.index({sub()})",
                lambda: f"max({items()}, key=lambda k: k % 3, default={sub()})",
                lambda: f"min(({sub()}, {sub()}), ({sub()}, {sub()}))[1]",
                lambda: f"(({sub()}, 1), [2, {sub()}], (3, 4))[{sub()} % 3][{sub()} % 2]",
                lambda: f"{{'a': {sub()}, 'b': 2}}['a' if {self.boolean(names, 0)} else 'b']",
                lambda: f"len(f'{{{rng.choice(names.integers)}}}')",
                chosen_function,
                applied,
            )

        return self.one_of(
            operator,
            operator,
            operator,
            division,
            division,
            shift,
            lookup,
            call,
            rare,
            rare,
            lambda: f"({sub()} if {self.boolean(names, depth - 1)} else {sub()})",
            lambda: f"{rng.choice(['min', 'max'])}({sub()}, {sub()})",
            lambda: f"{rng.choice(['sum', 'sum', 'min', 'max'])}({items()})",
        )

    def boolean(self, names, depth):
        rng = self.rng

        def number():
            return self.integer(names, depth - 1)

        def relation():
            return rng.choice(["<", "<=", "==", "!=", "!=", ">", ">="])

        def comparison():
            return f"({number()} {relation()} {number()})"

        def sub():
            return self.boolean(names, depth - 1)

        def quantified():
            clauses, inner = self.clauses(names, depth - 1)
            brackets = rng.choice(["({})", "({})", "([{}])"])
            body = f"{self.boolean(inner, depth - 1)} {clauses}"
            return rng.choice(["all", "any"]) + brackets.format(body)

        def rare():
            return self.one_of(
                lambda: f"({number()} {relation()} {number()} {relation()} {number()})",
                lambda: f"({number()} in {self.range(names, depth - 1)})",
                lambda: f"({number()} not in {self.sequence(names, depth - 1)})",
                lambda: f"({number()} in {{1, {number()}}})",
                lambda: (
                    f"(tuple({self.sequence(names, depth - 1)}) {relation()} "
                    f"tuple({self.sequence(names, depth - 1)}))"
                ),
                lambda: f"({self.sequence(names, 0)} == {self.sequence(names, 0)})",
                lambda: f"isinstance({number()} or {sub()}, bool)",
                lambda: f"(({number()} if {sub()} else None) is None)",
                lambda: f"({sub()} if {sub()} else {sub()})",
                lambda: f"({sub()} {rng.choice('&|^')} {sub()})",
                lambda: f"bool({self.sequence(names, depth - 1)})",
                lambda: self.map_claim(names, depth - 1),
            )

        if depth <= 0:
            return comparison()
        return self.one_of(
            comparison,
            comparison,
            quantified,
            rare,
            lambda: f"({sub()} {rng.choice(['and', 'or'])} {sub()})",
            lambda: f"(not {sub()})",
        )

    def map_claim(self, names, depth):
        rng = self.rng
        size = rng.choice([rng.choice([2, 3, 4]), self.small(names, 0, 1, 3)])
        inner = names.plus(integers=("u", "w"))
        noise = self.integer(inner, depth)
        flat = "lambda u, w: " + rng.choice(
            [noise, f"u * 2 + (w ^ {noise}) % 2", f"(u * 2 + w + {noise}) % ({size} * 2)"]
        )
        other = self.integer(names.plus(integers=("u",)), min(depth, 1))
        return self.one_of(
            lambda: f"injective({flat}, ({size}, 2))",
            lambda: f"bijective({flat}, ({size}, 2), ({size} * 2,))",
            lambda: f"covers(lambda u, w: (u + {noise}) % {size}, ({size}, 2), [{size}], copies=2)",
            lambda: f"equal({flat}, lambda u, w: [u * 2 + w], ({size}, 2))",
            lambda: (
                f"inverse({flat}, lambda u: (u // 2, (u ^ {other}) % 2), "
                f"({size}, 2), ({size} * 2,))"
            ),
        )

    def range(self, names, depth):
        def bound():
            return self.rng.choice([self.small(names, depth - 1, -1, 5), self.rng.randrange(1, 4)])

        step = self.rng.choice([1, 2, -1, -2, self.small(names, 0, -1, 4)])
        return self.one_of(
            lambda: f"range({bound()})",
            lambda: f"range({bound()})",
            lambda: f"range({bound()}, {bound()}, {step})",
        )

    def sequence(self, names, depth):
        rng = self.rng

        def display():
            items = ", ".join(self.integer(names, depth - 1) for _ in range(rng.randint(1, 3)))
            return rng.choice(["({},)", "[{}]"]).format(items)

        def sub():
            return self.sequence(names, depth - 1)

        def end():
            return rng.choice(["", "1", "-1", self.small(names, 0, -2, 5)])

        if names.sequences and rng.random() < 0.5:
            return rng.choice(names.sequences)
        if depth <= 0:
            return display()
        return self.one_of(
            display,
            display,
            lambda: f"[*{self.iterable(names, depth - 1)}, {self.integer(names, 0)}]",
            lambda: f"{sub()}[{end()}:{end()}:{rng.choice(['', '-1', '2'])}]",
            lambda: f"(list({sub()}) + list({sub()}))",
            lambda: f"({sub()} * {self.small(names, 0, 0, 3)})",
            lambda: f"sorted({sub()}, reverse={rng.random() < 0.5})",
        )

    def iterable(self, names, depth):
        def generator():
            clauses, inner = self.clauses(names, depth)
            body = f"{self.integer(inner, depth)} {clauses}"
            return self.rng.choice(["({})", "[{}]"]).format(body)

        return self.one_of(
            lambda: self.range(names, depth),
            lambda: self.sequence(names, depth),
            lambda: f"reversed({self.range(names, depth)})",
            lambda: f"map(abs, {self.sequence(names, depth)})",
            generator if depth > 0 else lambda: self.range(names, 0),
        )

    def loop_head(self, names, depth):
        """Gives "targets in iterable", and the targets."""
        first, second = self.fresh("i"), self.fresh("j")
        if self.rng.random() < 0.75:
            return f"{first} in {self.iterable(names, depth)}", (first,)
        pairs = self.one_of(
            lambda: f"grid({self.small(names, 0, 0, 3)}, 2)",
            lambda: f"enumerate({self.sequence(names, depth)}, {self.integer(names, 0)})",
            lambda: f"zip({self.range(names, depth)}, {self.sequence(names, depth)})",
        )
        return f"{first}, {second} in {pairs}", (first, second)

    def clauses(self, names, depth):
        text = []
        for _ in range(self.rng.choice([1, 1, 1, 2])):
            head, targets = self.loop_head(names, depth - 1)
            names = names.plus(integers=targets)
            text.append(f"for {head}")
            if self.rng.random() < 0.3:
                text.append(f"if {self.boolean(names, depth - 1)}")
        return " ".join(text), names

    def block(self, names, depth, length):
        lines = []
        for _ in range(length):
            more, names = self.statement(names, depth)
            lines += more
        return lines, names

    def indented(self, names, depth, may_leave=True):
        lines, names = self.block(names, depth - 1, self.rng.randint(1, 2))
        if may_leave and self.rng.random() < 0.4:
            ways = [f"return {self.integer(names, 1)}"] * 3 + ["raise ValueError('no')"]
            lines.append(self.rng.choice(ways + ["break", "continue"] * 3 * names.in_loop))
        return ["    " + line for line in lines]

    def statement(self, names, depth):
        rng = self.rng

        def number():
            # Loops would otherwise square their way to huge numbers.
            return self.small(names, 2, -20, 53) if names.in_loop else self.integer(names, 2)

        def bind():
            name = self.fresh("v")
            return [f"{name} = {number()}"], names.plus(integers=(name,), own_integers=(name,))

        def change():
            name, other = rng.choice(names.own_integers), rng.choice(names.own_integers)
            # CPython before 3.11.4 stores `x, x = a, b` in the wrong order.
            second = "_" if other == name else other
            line = self.one_of(
                lambda: f"{name} = {number()}",
                lambda: f"{name} {rng.choice(['+=', '-=', '^=', '//='])} {number()}",
                lambda: f"{name}, {second} = {other}, {number()}",
                lambda: f"{name}, *_ = {self.sequence(names, 1)}",
            )
            return [line], names

        def make_list():
            name = self.fresh("s")
            value = f"[{number()}, {number()}]"
            if names.own_lists and rng.random() < 0.5:
                alias = rng.choice(names.own_lists)
                value = f"{alias} if {self.boolean(names, 0)} else {value}"
            return [f"{name} = {value}"], names.plus(sequences=(name,), own_lists=(name,))

        def change_list():
            if not names.own_lists:
                return make_list()
            name = rng.choice(names.own_lists)
            ways = [f"[{self.small(names, 1, -2, 4)}] {rng.choice(['=', '+='])} {number()}"] * 3
            ways += [f".append({number()})", f" += [{number()}]", ".pop()", ".reverse()"]
            return [name + rng.choice(ways)], names

        def branch():
            lines = [f"if {self.boolean(names, 1)}:", *self.indented(names, depth)]
            if rng.random() < 0.2:
                lines += [f"elif {self.boolean(names, 1)}:", *self.indented(names, depth)]
            if rng.random() < 0.4:
                lines += ["else:", *self.indented(names, depth)]
            return lines, names

        def loop():
            # A list must keep its length in a loop over it.
            head, targets = self.loop_head(replace(names, sequences=()), 1)
            inner = replace(names.plus(integers=targets), in_loop=True)
            # After a loop that never ran, its variable is unbound.
            after = names.plus(integers=targets) if rng.random() < 0.15 else names
            return [f"for {head}:", *self.indented(inner, depth, may_leave=False)], after

        def define():
            name = self.fresh("g")
            lines = self.function(name, (self.fresh("a"),), names, depth - 1)
            return lines, names.plus(functions=((name, 1),))

        def check():
            return [f"assert {self.boolean(names, 2)} or {self.boolean(names, 0)}"], names

        simple = [bind, bind, change, change, make_list, change_list, change_list]
        return rng.choice(
            simple + [branch, branch, branch, loop, loop, define, check] * (depth > 0)
        )()

    def function(self, name, parameters, outer, depth):
        names = replace(outer, own_integers=parameters, own_lists=(), in_loop=False)
        lines, names = self.block(names.plus(integers=parameters), depth, self.rng.randint(0, 4))
        # So that what the statements did shows in the result.
        seen = [*names.own_integers[-3:], *(f"sum({name})" for name in names.own_lists)]
        weighted = " + ".join(f"{3**place} * {value}" for place, value in enumerate(seen))
        lines.append(f"return {self.integer(names, 2)} + {weighted}")
        return [f"def {name}({', '.join(parameters)}):", *("    " + line for line in lines)]
