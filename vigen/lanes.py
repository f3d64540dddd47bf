"""A few numbers that a kernel computes with at once, in the processor's vector registers.

Operators work lane by lane and round as they do on single numbers, so the result is the same
whatever registers the processor has. A single number stands for itself in every lane.
Comparisons give lanes of booleans, and `where` takes the place of `if`.
"""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from vigen.compiled import inlined

WIDTH = 8
BATCH = 16  # lanes where the numbers have 32 bits
Lanes = Any  # in annotations: they exist only in compiled code
_CACHE_LINE = 64
_I32 = ir.IntType(32)


@cache
def compiles_for(feature: str) -> bool:
    """Such as `avx2`. numba keeps cached code apart by the same features."""
    chosen = config.CPU_FEATURES
    features = codegen.get_host_cpu_features() if chosen is None else chosen
    return f"+{feature}" in features.split(",")


class _LanesType(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")

    def of(self, dtype: Any) -> "_LanesType":
        return _LanesType(dtype, self.count)

    def llvm(self) -> Any:
        if isinstance(self.dtype, types.Float):
            element = ir.DoubleType() if self.dtype.bitwidth == 64 else ir.FloatType()
        else:
            element = ir.IntType(getattr(self.dtype, "bitwidth", 1))
        return ir.VectorType(element, self.count)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, kind.llvm())


def _joint_type(*kinds: Any, count: int = WIDTH) -> _LanesType:
    """Floats widen as numba's do. Integers keep the widest of their lanes' types."""
    vectors = [kind for kind in kinds if isinstance(kind, _LanesType)]
    elements = [types.unliteral(getattr(kind, "dtype", kind)) for kind in kinds]
    if any(isinstance(element, types.Float) for element in elements):
        dtype = types.float32 if set(elements) == {types.float32} else types.float64
    else:
        choices = [vector.dtype for vector in vectors] or elements
        dtype = max(choices, key=lambda element: getattr(element, "bitwidth", 1))
    return _LanesType(dtype, vectors[0].count if vectors else count)


def _converted(context: Any, builder: Any, value: Any, kind: Any, to: _LanesType) -> Any:
    target = to.llvm()
    if not isinstance(kind, _LanesType):
        single = context.cast(builder, value, kind, to.dtype)
        first = builder.insert_element(target(None), single, _I32(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_I32, to.count)(None))
    if value.type == target:
        return value
    wider = getattr(to.dtype, "bitwidth", 1) > getattr(kind.dtype, "bitwidth", 1)
    signed = getattr(kind.dtype, "signed", False)
    if _is_float(kind):
        cast = ("fpext" if wider else "fptrunc") if _is_float(to) else "fptosi"
    elif _is_float(to):
        cast = "sitofp" if signed else "uitofp"
    else:
        cast = ("sext" if signed else "zext") if wider else "trunc"
    return getattr(builder, cast)(value, target)


def _is_float(kind: _LanesType) -> bool:
    return isinstance(kind.dtype, types.Float)


def _call(
    builder: Any,
    name: str,
    kind: _LanesType,
    *arguments: Any,
    suffix: str = "",
    returns: bool = True,
) -> Any:
    """Call one of LLVM's intrinsics, which are named by the type that they work on."""
    element = f"{'f' if _is_float(kind) else 'i'}{kind.dtype.bitwidth}"
    signature = ir.FunctionType(
        kind.llvm() if returns else ir.VoidType(), [argument.type for argument in arguments]
    )
    full_name = f"llvm.{name}.v{kind.count}{element}{suffix}"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, signature, full_name), arguments
    )


def _define(function: Any, emit: Callable[..., Any], compares: bool = False) -> None:
    """Give a function of two numbers a meaning where either is lanes."""

    @type_callable(function)
    def _(context: Any) -> Any:
        def result_type(a: Any, b: Any) -> Any:
            if isinstance(a, _LanesType) or isinstance(b, _LanesType):
                return _joint_type(a, b).of(types.boolean) if compares else _joint_type(a, b)
            return None

        return result_type

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = _joint_type(*signature.args)
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, kind, *(_converted(context, builder, *pair, kind) for pair in pairs))

    for other in (_LanesType, types.Number, types.Boolean):
        for arguments in {(_LanesType, other), (other, _LanesType)}:
            lower_builtin(function, *arguments)(lower)


def _instruction(on_floats: str, signed: str, unsigned: str = "") -> Callable[..., Any]:
    def emit(builder: Any, kind: _LanesType, a: Any, b: Any) -> Any:
        on_integers = signed if getattr(kind.dtype, "signed", False) else unsigned or signed
        return getattr(builder, on_floats if _is_float(kind) else on_integers)(a, b)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, kind: _LanesType, a: Any, b: Any) -> Any:
        if _is_float(kind):
            return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(
                symbol, a, b
            )
        signed = getattr(kind.dtype, "signed", False)
        return (builder.icmp_signed if signed else builder.icmp_unsigned)(symbol, a, b)

    return emit


def _extreme(symbol: str) -> Callable[..., Any]:
    """As Python's min and max, which keep the first unless the second beats it."""
    beats = _comparison(symbol)
    return lambda builder, kind, a, b: builder.select(beats(builder, kind, b, a), b, a)


for _name, _instructions in {
    "add": ("fadd", "add"),
    "sub": ("fsub", "sub"),
    "mul": ("fmul", "mul"),
    "truediv": ("fdiv", ""),
    "floordiv": ("", "sdiv", "udiv"),  # of numbers that are not negative
    "and_": ("", "and_"),
    "or_": ("", "or_"),
    "lshift": ("", "shl"),
    "rshift": ("", "ashr", "lshr"),
}.items():
    _define(getattr(operator, _name), _instruction(*_instructions))
    _define(getattr(operator, f"i{_name.rstrip('_')}"), _instruction(*_instructions))
for _name, _symbol in {
    "lt": "<",
    "le": "<=",
    "eq": "==",
    "ne": "!=",
    "ge": ">=",
    "gt": ">",
}.items():
    _define(getattr(operator, _name), _comparison(_symbol), compares=True)
_define(min, _extreme("<"))
_define(max, _extreme(">"))


def _define_unary(function: Any, emit: Callable[..., Any]) -> None:
    type_callable(function)(lambda _: lambda a: a if isinstance(a, _LanesType) else None)
    lower_builtin(function, _LanesType)(
        lambda _, builder, signature, values: emit(builder, signature.return_type, values[0])
    )


_define_unary(operator.neg, lambda builder, _, a: builder.fneg(a))
_define_unary(operator.invert, lambda builder, kind, a: builder.not_(a))
_define_unary(abs, lambda builder, kind, a: _call(builder, "fabs", kind, a))
_define_unary(np.sqrt, lambda builder, kind, a: _call(builder, "sqrt", kind, a))
_define_unary(np.floor, lambda builder, kind, a: _call(builder, "floor", kind, a))


@type_callable(operator.getitem)
def _lane_type(context: Any) -> Any:
    return lambda value, lane: value.dtype if isinstance(value, _LanesType) else None


@lower_builtin(operator.getitem, _LanesType, types.Integer)
def _lane(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.extract_element(*values)


@intrinsic
def where(_: Any, chosen: Any, a: Any, b: Any) -> Any:
    kind = _joint_type(a, b, count=chosen.count)

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first = _converted(context, builder, values[1], a, kind)
        return builder.select(values[0], first, _converted(context, builder, values[2], b, kind))

    return kind(chosen, a, b), lower


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, rounded once where the processor can. So it is not for pixels or physics."""
    kind = _joint_type(a, b, c)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return _call(
            builder, "fmuladd", kind, *(_converted(context, builder, *p, kind) for p in pairs)
        )

    return kind(a, b, c), lower


@intrinsic
def cast(_: Any, value: Any, dtype: Any) -> Any:
    """Lanes of another type, or a single number in every lane. Floats are cut toward zero."""
    kind = _LanesType(dtype.instance_type, getattr(value, "count", WIDTH))
    return kind(value, dtype), lambda c, builder, _, v: _converted(c, builder, v[0], value, kind)


@intrinsic
def reinterpret(_: Any, value: Any, dtype: Any) -> Any:
    """The same bits, as more or fewer lanes of another type."""
    count = value.count * value.dtype.bitwidth // dtype.instance_type.bitwidth
    kind = _LanesType(dtype.instance_type, count)
    return kind(value, dtype), lambda c, builder, _, v: builder.bitcast(v[0], kind.llvm())


@intrinsic
def bits(_: Any, chosen: Any) -> Any:
    """An integer with a bit for each true lane: 0 if there is none."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(chosen.count)), ir.IntType(64))

    return types.int64(chosen), lower


def _address(context: Any, builder: Any, array: Any, values: Any, pointee: Any) -> Any:
    assert array.layout == "C"
    data = context.make_array(array)(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), pointee.as_pointer())


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, start: Any, count: Any) -> Any:
    """`array.flat[start : start + count]`, unchecked. `count` must be a constant."""
    kind = _LanesType(array.dtype, count.literal_value)

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values, kind.llvm()), align=1)

    return kind(array, types.int64, count), lower


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Ask for `array.flat[at]` to be brought into the cache. It may lie beyond the array."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        arguments = [_address(context, builder, array, values, _I32), *map(_I32, (0, 3, 1))]
        signature = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, arguments)

    return types.none(array, types.int64), lower


@intrinsic
def store(_: Any, array: Any, start: Any, value: Any) -> Any:
    """The reverse of `load`. The lanes are cast to the array's type."""
    kind = value.of(array.dtype)

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = _address(context, builder, array, values, kind.llvm())
        builder.store(_converted(context, builder, values[2], value, kind), address, align=1)

    return types.none(array, types.int64, value), lower


def _store_kept_by_table(builder: Any, address: Any, stored: Any, kept: Any) -> None:
    """For AVX2, on which LLVM would move lanes one by one. A table has each choice's order."""
    byte, eight = ir.IntType(8), ir.VectorType(_I32, WIDTH)
    table = builder.module.globals.get("kept_first")
    if table is None:
        orders = np.argsort(~np.arange(256)[:, None] >> np.arange(WIDTH) & 1, kind="stable")
        rows = ir.ArrayType(ir.VectorType(byte, WIDTH), 256)(orders.tolist())
        table = cgutils.global_constant(builder, "kept_first", rows)
    permute = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(eight, [eight, eight]), "llvm.x86.avx2.permd"
    )
    for first in range(0, stored.type.count, WIDTH):
        part = eight(list(range(first, first + WIDTH)))
        choice = builder.zext(builder.bitcast(builder.shuffle_vector(kept, kept, part), byte), _I32)
        order = builder.zext(builder.load(builder.gep(table, [_I32(0), choice])), eight)
        words = builder.bitcast(builder.shuffle_vector(stored, stored, part), eight)
        target = builder.bitcast(address, eight.as_pointer())
        builder.store(builder.call(permute, [words, order]), target, align=1)
        address = builder.gep(address, [builder.ctpop(choice)])


@intrinsic
def store_kept(_: Any, array: Any, start: Any, value: Any, kept: Any) -> Any:
    """Store the `kept` lanes side by side, and return where they end. Any values may follow."""
    kind = value.of(array.dtype)

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        stored = _converted(context, builder, values[2], value, kind)
        words = kind.dtype.bitwidth == 32 and kind.count % WIDTH == 0
        if words and compiles_for("avx2") and not compiles_for("avx512f"):
            address = _address(context, builder, array, values, _I32)
            _store_kept_by_table(builder, address, stored, values[3])
        elif binding.llvm_version_info >= (20,):  # the older way is very slow on some processors
            undefined = kind.llvm()(ir.Undefined)
            stored = _call(
                builder, "experimental.vector.compress", kind, stored, values[3], undefined
            )
            builder.store(stored, _address(context, builder, array, values, kind.llvm()), align=1)
        else:
            address = _address(context, builder, array, values, kind.llvm().element)
            _call(builder, "masked.compressstore", kind, stored, address, values[3], returns=False)
        number = builder.ctpop(builder.bitcast(values[3], ir.IntType(kind.count)))
        return builder.add(values[1], builder.zext(number, values[1].type))

    return types.int64(array, types.int64, value, kept), lower


@intrinsic
def gather(_: Any, array: Any, start: Any, offsets: Any) -> Any:
    """`array.flat[start + offsets]`, unchecked."""
    kind = offsets.of(array.dtype)

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        base = _address(context, builder, array, values, kind.llvm().element)
        steps = _converted(context, builder, values[2], offsets, offsets.of(types.int64))
        addresses = builder.gep(base, [_I32(0)])  # llvmlite's checks know only single offsets
        addresses.indices, addresses.type = [steps], ir.VectorType(base.type, kind.count)
        every = kind.of(types.boolean).llvm()([1] * kind.count)
        arguments = addresses, _I32(1), every, kind.llvm()(None)
        return _call(builder, "masked.gather", kind, *arguments, suffix=f".v{kind.count}p0")

    return kind(array, types.int64, offsets), lower


@intrinsic(prefer_literal=True)
def numbers(_: Any, count: Any) -> Any:
    """0, 1, 2 and so on. `count` must be a constant."""
    kind = _LanesType(types.int32, count.literal_value)
    return kind(count), lambda *_: kind.llvm()(list(range(kind.count)))


def _reduction(symbol: str) -> Any:
    def fold(_: Any, value: Any) -> Any:
        def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
            folded, step = values[0], value.count
            while step := step // 2:
                order = ir.VectorType(_I32, value.count)([k ^ step for k in range(value.count)])
                other = builder.shuffle_vector(folded, folded, order)
                folded = _extreme(symbol)(builder, value, folded, other)
            return builder.extract_element(folded, _I32(0))

        return value.dtype(value), lower

    return intrinsic(fold)


least, greatest = _reduction("<"), _reduction(">")


@intrinsic
def copy(_: Any, source: Any, target: Any, count: Any) -> Any:
    """`target.flat[:count] = source.flat[:count]`, for which numba would want to allocate."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        start, end = (context.make_array(source)(context, builder, v) for v in values[:2])
        cgutils.raw_memcpy(builder, end.data, start.data, values[2], start.itemsize)

    return types.none(source, source, types.int64), lower


def aligned(shape: int | tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line, so that lanes do not straddle two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % _CACHE_LINE :][:size].view(dtype).reshape(shape)


def aligned_copy(values: Any) -> np.ndarray:
    """As float32."""
    array = aligned(tuple(values.shape), np.float32)
    array[...] = np.asarray(values)
    return array


@inlined
def row(array: np.ndarray, number: int) -> Lanes:
    """One row of an array that is `WIDTH` wide."""
    return load(array, number * WIDTH, WIDTH)


@inlined
def set_rows(array: np.ndarray, vector: tuple[Lanes, Lanes, Lanes]) -> None:
    store(array, 0, vector[0])
    store(array, WIDTH, vector[1])
    store(array, 2 * WIDTH, vector[2])
