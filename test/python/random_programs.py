"""A Hypothesis strategy for NumPy programs with views and writes, as source text.

Each statement is run by NumPy as it is drawn, which gives the shapes that the next may use. Every
value is a small whole number, whatever its dtype, so no order of evaluation rounds it and results
compare exactly. Functions that round are applied only to what the program returns.
"""

import math
from dataclasses import dataclass

import numpy
from hypothesis import strategies as st

DTYPES = ["float64", "float32", "int64", "int32", "uint8", "bool"]
EXTENTS = [4, 3, 5, 2, 1, 8, 17, 33, 64, 130]
MOST_ELEMENTS = 6000
# A product of two values, or the sum of a whole array, is still exact in float32.
LARGEST = 2000

UNARY = ["-{}", "abs({})", "np.sign({})", "np.square({})", "np.clip({}, 1, 5)", "{} % 7", "{} > 0"]
BINARY = [
    *(f"{{}} {operator} {{}}" for operator in ("+", "-", "*", "//", "%", "<", "==", "&")),
    *("np.maximum({}, {})", "np.minimum({}, {})", "np.where({0} > {1}, {0}, 2)"),
]
REDUCTIONS = ["sum", "max", "min", "argmax", "argmin", "any", "all"]
ROUNDED = [
    "np.tanh({0} / 7)",
    "np.sqrt(abs({0}))",
    "{0}.mean(-1)",
    "{0} - {0}.mean(0, keepdims=True)",
    "{0}.var(0)",
    "(e := np.exp({0} - {0}.max(-1, keepdims=True))) / e.sum(-1, keepdims=True)",
]


@dataclass
class Program:
    source: str
    inputs: list

    def __repr__(self):
        return f"# of {', '.join(f'{x.dtype}{x.shape}' for x in self.inputs)}\n{self.source}"

    def function(self, np, evaluate=lambda _: None):
        # Between overlapping vectors of different strides, NumPy's assignment reads values that it
        # has already written. `old` makes it keep its own rule.
        names = {"np": np, "evaluate": evaluate, "old": numpy.copy if np is numpy else lambda x: x}
        exec(self.source, names)
        return names["program"]


class Writer:
    def __init__(self, draw, inputs):
        self.draw = draw
        self.values = {f"x{k}": x.copy() for k, x in enumerate(inputs)}
        # Whether a reshape is a view depends on the layout, which NumPy chooses for other arrays.
        self.laid_out = set(self.values)
        self.lines = []

    def pick(self, choices):
        return self.draw(st.sampled_from(choices))

    def between(self, low, high):
        return self.draw(st.integers(low, high))

    def array(self):
        """A name and its shape, the latest first, since that is what Hypothesis shrinks to."""
        name = self.pick([name for name, x in reversed(self.values.items()) if x.ndim])
        return name, self.values[name].shape

    def compute(self, expression):
        """None if NumPy refuses it, or if it breaks the bounds above."""
        try:
            with numpy.errstate(all="ignore"):
                value = eval(expression, {"np": numpy}, self.values)
        except (TypeError, ValueError, OverflowError):
            return None
        small = 0 < value.size <= MOST_ELEMENTS and value.ndim <= 5
        return value if small and abs(value.astype(float)).max() <= LARGEST else None

    def define(self, expression, laid_out=False):
        if (value := self.compute(expression)) is not None:
            name = f"x{len(self.values)}"
            self.values[name] = value
            self.lines.append(f"{name} = {expression}")
            if laid_out:
                self.laid_out.add(name)

    def window(self, extent, length):
        """A slice that takes `length` of `extent` elements, in either direction."""
        step = self.pick([s for s in (1, -1, 2, -3) if abs(s) * (length - 1) < extent])
        span = abs(step) * (length - 1)
        low = self.between(0, extent - 1 - span)
        if step > 0:
            return f"{low}:{low + span + 1}:{step}"
        return f"{low + span}:{low - 1 if low else ''}:{step}"

    def part(self, name, shape):
        subscripts = []
        for extent in shape[: self.between(1, len(shape))]:
            kind = self.pick(["slice", "slice", "all", "index", "new"])
            if kind == "slice":
                subscripts.append(self.window(extent, extent - self.between(0, extent - 1)))
            elif kind == "index":
                subscripts.append(str(self.between(-extent, extent - 1)))
            else:
                subscripts.append(":" if kind == "all" else "None, :")
        return f"{name}[{', '.join(subscripts)}, ...]"

    def operand(self, shape):
        """A number, or a view of any array, cut so that it broadcasts to `shape`."""
        if self.between(0, 5) == 5:
            return self.pick(["2", "3.0", "-1", "True"])
        name, own = self.array()
        spare = max(0, len(own) - len(shape))
        subscripts = [str(self.between(0, extent - 1)) for extent in own[:spare]]
        for extent, wanted in zip(own[spare:], shape[len(shape) - len(own) + spare :], strict=True):
            subscripts.append(self.window(extent, wanted if wanted <= extent else 1))
        return f"{name}[{', '.join(subscripts)}]"

    def pointwise(self):
        name, shape = self.array()
        operands = self.draw(st.permutations([name, self.operand(shape)]))
        self.define(self.pick(BINARY).format(*operands))

    def unary(self):
        name, _ = self.array()
        # Out of range, a float's conversion is undefined.
        cast = f"(abs({{}}) % 100).astype('{self.pick(DTYPES)}')"
        self.define(self.pick([*UNARY, cast]).format(name))

    def view(self):
        name, shape = self.array()
        order = tuple(self.draw(st.permutations(range(len(shape)))))
        views = [
            self.part(name, shape),
            f"{name}.transpose({order})",
            f"np.flip({name}, {order[0]})",
        ]
        self.define(self.pick(views), name in self.laid_out)

    def reshape(self):
        name, _ = self.array()
        size = self.values[name].size
        first = self.pick([n for n in range(1, size + 1) if size % n == 0])
        source = name if name in self.laid_out else f"{name}.copy()"
        self.define(f"{source}.reshape({self.pick([(first, -1), (-1,)])})", laid_out=True)

    def rearrange(self):
        name, shape = self.array()
        axis = self.between(-len(shape), len(shape) - 1)
        other = f"np.broadcast_to({self.operand(shape)}, {shape})"
        choices = [
            f"np.concatenate([{name}, {other}], {axis})",
            f"np.stack([{other}, {name}], {axis})",
            f"np.roll({name}, {self.between(-3, 3)}, {axis})",
            f"np.pad({name}, (1, {self.between(0, 2)}))",
            f"np.diff({name}, axis={axis})",
            f"{name}.copy()",
        ]
        self.define(self.pick(choices))

    def reduce(self):
        name, shape = self.array()
        function = self.pick(REDUCTIONS)
        order = self.draw(st.permutations(range(len(shape))))
        several = [] if function.startswith("arg") else [tuple(order[:2])]
        axis, keep = self.pick([order[0], *several, None]), self.pick([True, False])
        self.define(f"{name}.{function}(axis={axis}, keepdims={keep})")

    def write(self):
        name, shape = self.array()
        target = self.pick([self.part(name, shape), f"{name}[...]"])
        place = self.compute(target)
        if place is None:
            return
        value = self.operand(place.shape)
        operator = self.pick("+-*")
        if self.compute(f"{target} {operator} {value}") is None:
            return
        statements = [
            f"{target} {operator}= {value}",
            f"np.maximum({target}, {value}, out={target})",
            f"{name}[{name} > {self.between(0, 3)}] = 1",
        ]
        if numpy.can_cast(
            numpy.result_type(eval(value, {}, self.values)), place.dtype, "same_kind"
        ):
            statements.insert(0, f"{target} = old({value})")
        statement = self.pick(statements)
        try:
            exec(statement, {"np": numpy, "old": numpy.copy}, self.values)
        except (TypeError, ValueError, OverflowError):
            return
        self.lines.append(statement)

    def evaluate(self):
        self.lines.append(f"evaluate({self.array()[0]})")

    def results(self):
        """Few, so that the other values can be fused away."""
        names = list(self.values)
        rounded = self.pick(ROUNDED).format(f"{self.array()[0]}.astype('float64')")
        return [names[-1], *self.draw(st.lists(st.sampled_from(names), max_size=2)), rounded]


STATEMENTS = [
    *(Writer.pointwise, Writer.write, Writer.view) * 3,
    *(Writer.reduce, Writer.rearrange) * 2,
    *(Writer.unary, Writer.reshape, Writer.evaluate),
]


@st.composite
def programs(draw):
    random = numpy.random.default_rng(draw(st.integers(0, 3)))
    shape = []
    for _ in range(draw(st.sampled_from([2, 3, 2, 3, 1, 4]))):
        room = MOST_ELEMENTS // math.prod(shape)
        shape.append(draw(st.sampled_from([extent for extent in EXTENTS if extent <= room])))
    dtypes = draw(st.lists(st.sampled_from(DTYPES), min_size=1, max_size=3))
    inputs = [random.integers(-9, 10, shape).astype(dtype) for dtype in dtypes]

    writer = Writer(draw, inputs)
    header = f"def program({', '.join(writer.values)}):"
    for statement in draw(st.lists(st.sampled_from(STATEMENTS), min_size=6, max_size=16)):
        statement(writer)
    lines = [header, *writer.lines, f"return {', '.join(writer.results())}"]
    return Program("\n    ".join(lines), inputs)
