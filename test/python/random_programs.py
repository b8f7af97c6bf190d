"""A Hypothesis strategy for NumPy programs with views, subscripts and writes, as source text.

Each statement is run by NumPy as it is drawn, which gives the shapes that the next may use. Every
value is a small whole number, whatever its dtype, so no order of evaluation rounds it and results
compare exactly. Functions that round are applied only to what the program returns.
"""

import math
from dataclasses import dataclass

import numpy
from hypothesis import strategies as st

import fusec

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
ALONG_AN_AXIS = [
    *(f"np.{f}.accumulate({{0}}, {{1}})" for f in ("minimum", "maximum")),
    *("np.cumsum({0}, {1})", "np.flip(np.cumsum(np.flip({0}, {1}), {1}), {1})"),
    *("np.cumprod(np.where({0} < 0, -1, 1), {1})", "last_nonzero({0}, {1})"),
    *("np.sort({0}, {1})", "np.argsort({0}, {1}, stable=True)", "top({0}, {1})"),
    "np.count_nonzero({0}, {1})",
]
ROUNDED = [
    "np.tanh({0} / 7)",
    "np.sqrt(abs({0}))",
    "{0}.mean(-1)",
    "{0} - {0}.mean(0, keepdims=True)",
    "{0}.var(0)",
    "(e := np.exp({0} - {0}.max(-1, keepdims=True))) / e.sum(-1, keepdims=True)",
]


def numpy_last_nonzero(x, axis):
    result = numpy.moveaxis(x.copy(), axis, 0)
    for i in range(1, len(result)):
        result[i] = numpy.where(result[i] != 0, result[i], result[i - 1])
    return numpy.moveaxis(result, 0, axis)


def numpy_top(x, axis):
    order = numpy.argsort(-x.astype(float), axis, stable=True)
    return order.take(range((x.shape[axis] + 1) // 2), axis)


def fusec_last_nonzero(x, axis):
    return fusec.associative_scan(lambda a, b: fusec.where(b != 0, b, a), x, axis=axis)


def fusec_top(x, axis):
    return fusec.top_k(x, (x.shape[axis] + 1) // 2, axis=axis)[1]


# Between overlapping vectors of different strides, NumPy's assignment reads values that it has
# already written. `old` makes it keep its own rule.
NAMES = {
    numpy: {"np": numpy, "old": numpy.copy, "last_nonzero": numpy_last_nonzero, "top": numpy_top},
    fusec: {"np": fusec, "old": lambda x: x, "last_nonzero": fusec_last_nonzero, "top": fusec_top},
}


@dataclass
class Program:
    source: str
    inputs: list

    def __repr__(self):
        return f"# of {', '.join(f'{x.dtype}{x.shape}' for x in self.inputs)}\n{self.source}"

    def function(self, np, evaluate=lambda _: None):
        names = NAMES[np] | {"evaluate": evaluate}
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
                value = eval(expression, dict(NAMES[numpy]), self.values)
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

    def execute(self, statement):
        try:
            exec(statement, dict(NAMES[numpy]), dict(self.values))
        except (TypeError, ValueError, OverflowError):
            return
        self.lines.append(statement)

    def axis(self, shape):
        return self.between(-len(shape), len(shape) - 1)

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

    def complex_part(self):
        name, shape = self.array()
        z = f"({name} + 1j * {self.operand(shape)})"
        choices = [f"{z} * ({name} - 2j)", f"{z}.conj().sum(-1)", f"np.cumsum({z}.T, 0)"]
        self.define(f"({self.pick(choices)}).{self.pick(['real', 'imag'])}.copy()")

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
        axis = self.axis(shape)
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
        self.execute(self.pick(statements))

    def along_an_axis(self):
        name, shape = self.array()
        self.define(self.pick(ALONG_AN_AXIS).format(name, self.axis(shape)))

    def positions(self, extent):
        """A vector of indices, which are likely to repeat."""
        flat = f"{self.array()[0]}.ravel()[:{self.pick(EXTENTS)}]"
        return f"({flat}.astype('int32') % {self.pick([extent, -extent])})"

    def subscript(self, name, shape):
        """A tuple with a mask or an array of integers."""
        axis = self.between(0, len(shape) - 1)
        vector = f"np.broadcast_to({self.operand(shape[axis : axis + 1])}, {shape[axis]})"
        first = self.positions(shape[0])
        choices = [
            [f"{name} > {self.between(-1, 3)}"],
            [*["slice(None)"] * axis, f"{vector} > 0"],
            [*["slice(None)"] * axis, self.positions(shape[axis])],
            [first, "...", f"{first} % {shape[-1]}"] if len(shape) > 1 else [first],
        ]
        return f"({', '.join(self.pick(choices))},)"

    def select(self):
        name, shape = self.array()
        picked = f"{name}[{self.subscript(name, shape)}]"
        flat = f"{name}.ravel()"
        choices = [
            picked,
            f"({picked} * 2).{self.pick(['sum', 'max', 'any'])}()",
            f"np.nonzero({name})[-1]",
            f"np.bincount(abs({flat}.astype('int32')) % 11, {self.pick(['None', flat])}, 11)",
            f"np.searchsorted(np.sort({self.array()[0]}.ravel()), {name}, 'right')",
            f"np.unique({name}, return_counts=True)[{self.between(0, 1)}]",
        ]
        self.define(self.pick(choices))

    def scatter(self):
        name, shape = self.array()
        if self.between(0, 2) == 2:
            name = self.part(name, shape)
            if not (shape := numpy.shape(self.compute(name))):
                return
        subscript = self.subscript(name, shape)
        target = f"{name}[{subscript}]"
        if (place := self.compute(target)) is None:
            return
        value = f"np.asarray({self.operand(place.shape)} % 3).astype('{place.dtype}')"
        statements = [
            *(f"{target} = {value}", f"{target} = {target} % 5 > 1", f"{target} += True"),
            *(f"np.{f}.at({name}, {subscript}, {value})" for f in ("add", "maximum")),
        ]
        self.execute(self.pick(statements))

    def product(self):
        name, shape = self.array()
        other = (shape[-1], self.pick(EXTENTS))
        self.define(f"({name} % 3) @ np.broadcast_to({self.operand(other)} % 3, {other})")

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
    *(Writer.along_an_axis, Writer.select, Writer.scatter) * 2,
    *(Writer.unary, Writer.reshape, Writer.product, Writer.complex_part, Writer.evaluate),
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
