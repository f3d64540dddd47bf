"""SIMD for numba: a few numbers that a kernel computes with at once, in vector registers.

A *lane* is one of those numbers, and a *kernel* is a function that `vigen.compiled` compiles.

Operators work lane by lane and round as they do on single numbers, so the result is the same
whatever registers the processor has. A single number stands for itself in every lane. Comparisons
give lanes of booleans, and `where` takes the place of `if`. In a kernel, this sets the negative
numbers among the first eight of an array to zero:

    values = lanes.load(array, 0, lanes.WIDTH)
    lanes.store(array, 0, lanes.where(values < 0, 0, values))

The first half of this module teaches numba the type and its operators. The functions that kernels
call begin at `where`. Most are numba intrinsics: such a function runs at compile time, on the types
of its arguments, and returns a signature and a function that emits LLVM code. Callers leave out its
first parameter, which is numba's typing context.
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

WIDTH = 8  # the usual number of lanes
BATCH = 16  # the number of lanes where each holds 32 bits
Lanes = Any  # for annotations only: lanes exist only in compiled code
_CACHE_LINE = 64  # bytes
_I32 = ir.IntType(32)


@cache
def compiles_for(feature: str) -> bool:
    """Return whether kernels are compiled for a CPU feature, such as `avx2`.

    numba keeps cached code apart by the same features.
    """
    chosen = config.CPU_FEATURES
    features = codegen.get_host_cpu_features() if chosen is None else chosen
    return f"+{feature}" in features.split(",")


class _LanesType(types.Type):
    """numba's type for `count` lanes of `dtype`."""

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")

    def of(self, dtype: Any) -> "_LanesType":
        """Return the type with as many lanes, but of another dtype."""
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
    """Return the type to which the operands of one operation are converted.

    Floats widen as numba's do. Integers keep the widest of their lanes' types, so a single int64
    does not widen lanes of int32. `count` applies only if no operand is lanes.
    """
    vectors = [kind for kind in kinds if isinstance(kind, _LanesType)]
    elements = [types.unliteral(getattr(kind, "dtype", kind)) for kind in kinds]
    if any(isinstance(element, types.Float) for element in elements):
        dtype = types.float32 if set(elements) == {types.float32} else types.float64
    else:
        choices = [vector.dtype for vector in vectors] or elements
        dtype = max(choices, key=lambda element: getattr(element, "bitwidth", 1))
    return _LanesType(dtype, vectors[0].count if vectors else count)


def _converted(context: Any, builder: Any, value: Any, kind: Any, to: _LanesType) -> Any:
    """Emit the conversion of a value to the type `to`. A single number is copied to every lane."""
    target = to.llvm()
    if not isinstance(kind, _LanesType):
        single = context.cast(builder, value, kind, to.dtype)
        first = builder.insert_element(target(None), single, _I32(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_I32, to.count)(None))
    if value.type == target:
        return value
    wider = getattr(to.dtype, "bitwidth", 1) > getattr(kind.dtype, "bitwidth", 1)
    signed = getattr(kind.dtype, "signed", False)
    if _is_float(kind) and _is_float(to):
        convert = builder.fpext if wider else builder.fptrunc
    elif _is_float(kind):
        convert = builder.fptosi
    elif _is_float(to):
        convert = builder.sitofp if signed else builder.uitofp
    elif wider:
        convert = builder.sext if signed else builder.zext
    else:
        convert = builder.trunc
    return convert(value, target)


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
    """Give a function of two numbers a meaning where either is lanes.

    `emit` gets both operands in their joint type. If the function `compares`, it returns booleans.
    """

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
    """Return an `emit` for `_define` that picks an LLVM instruction by the lanes' type."""

    def emit(builder: Any, kind: _LanesType, a: Any, b: Any) -> Any:
        if _is_float(kind):
            name = on_floats
        elif unsigned and not getattr(kind.dtype, "signed", False):
            name = unsigned
        else:
            name = signed
        return getattr(builder, name)(a, b)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    """Return an `emit` for a comparison. As in Python, only `!=` is true of a NaN."""

    def emit(builder: Any, kind: _LanesType, a: Any, b: Any) -> Any:
        if _is_float(kind):
            compare = builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered
        elif getattr(kind.dtype, "signed", False):
            compare = builder.icmp_signed
        else:
            compare = builder.icmp_unsigned
        return compare(symbol, a, b)

    return emit


def _extreme(symbol: str) -> Callable[..., Any]:
    """Return an `emit` for min or max. Like Python's, it keeps `a` unless `b` beats it."""
    beats = _comparison(symbol)
    return lambda builder, kind, a, b: builder.select(beats(builder, kind, b, a), b, a)


# Each operator, and its in-place form, with its instruction for floats, integers, and unsigned
# integers if that differs. An empty name means that it is not defined for that type.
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
    """Return `a` in the `chosen` lanes, and `b` in the others. Both are always computed."""
    kind = _joint_type(a, b, count=chosen.count)

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first = _converted(context, builder, values[1], a, kind)
        return builder.select(values[0], first, _converted(context, builder, values[2], b, kind))

    return kind(chosen, a, b), lower


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return `a * b + c`, rounded only once where the processor can.

    Its result therefore depends on the CPU, so it is not for pixels or physics.
    """
    kind = _joint_type(a, b, c)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return _call(
            builder, "fmuladd", kind, *(_converted(context, builder, *p, kind) for p in pairs)
        )

    return kind(a, b, c), lower


@intrinsic
def cast(_: Any, value: Any, dtype: Any) -> Any:
    """Convert lanes to a dtype, or copy a number to `WIDTH` lanes. Floats are cut toward zero."""
    kind = _LanesType(dtype.instance_type, getattr(value, "count", WIDTH))
    return kind(value, dtype), lambda c, builder, _, v: _converted(c, builder, v[0], value, kind)


@intrinsic
def reinterpret(_: Any, value: Any, dtype: Any) -> Any:
    """Return the same bits, as more or fewer lanes of another dtype."""
    count = value.count * value.dtype.bitwidth // dtype.instance_type.bitwidth
    kind = _LanesType(dtype.instance_type, count)
    return kind(value, dtype), lambda c, builder, _, v: builder.bitcast(v[0], kind.llvm())


@intrinsic
def bits(_: Any, chosen: Any) -> Any:
    """Pack lanes of booleans into an integer, from its lowest bit up. It is 0 if none is true."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(chosen.count)), ir.IntType(64))

    return types.int64(chosen), lower


def _address(context: Any, builder: Any, array: Any, values: Any, pointee: Any) -> Any:
    """Emit a pointer to `values[0].flat[values[1]]`, where `array` is the type of `values[0]`."""
    assert array.layout == "C"
    data = context.make_array(array)(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), pointee.as_pointer())


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, start: Any, count: Any) -> Any:
    """Return `array.flat[start : start + count]`, unchecked. `count` must be a constant."""
    kind = _LanesType(array.dtype, count.literal_value)

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values, kind.llvm()), align=1)

    return kind(array, types.int64, count), lower


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Ask for `array.flat[at]` to be brought into the cache. It may lie beyond the array."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        # LLVM's flags: for reading, to be kept in every level of the cache, and data.
        arguments = [_address(context, builder, array, values, _I32), *map(_I32, (0, 3, 1))]
        signature = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, arguments)

    return types.none(array, types.int64), lower


@intrinsic
def store(_: Any, array: Any, start: Any, value: Any) -> Any:
    """Write lanes to `array.flat` from `start` on, unchecked, and cast to the array's dtype."""
    kind = value.of(array.dtype)

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = _address(context, builder, array, values, kind.llvm())
        builder.store(_converted(context, builder, values[2], value, kind), address, align=1)

    return types.none(array, types.int64, value), lower


class _VolatileStore(ir.StoreInstr):
    """A store that LLVM leaves as it is written. llvmlite has no option for this."""

    def descr(self, text: list[str]) -> None:
        super().descr(text)
        text[-1] = text[-1].replace("store", "store volatile", 1)


@intrinsic
def store_where(_: Any, array: Any, start: Any, chosen: Any, value: Any) -> Any:
    """Write the `chosen` lanes to `array.flat` from `start` on, and leave the others as they are.

    As with `store`, the array needs room for all lanes.
    """
    kind = chosen.of(array.dtype)

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = _address(context, builder, array, values, kind.llvm())
        new = _converted(context, builder, values[3], value, kind)
        blended = builder.select(values[2], new, builder.load(address, align=1))
        if compiles_for("avx512f"):
            builder.store(blended, address, align=1)
        else:  # LLVM would choose AVX2's masked store, which is very slow on AMD's processors
            whole = _VolatileStore(builder.block, blended, address)
            whole.align = 1
            builder._insert(whole)

    return types.none(array, types.int64, chosen, value), lower


def _store_kept_by_table(builder: Any, address: Any, stored: Any, kept: Any) -> None:
    """Emit `store_kept` for AVX2, on which LLVM would move the lanes one by one.

    For each of the 256 choices among eight lanes, a table has the order that puts the kept ones
    first.
    """
    byte = ir.IntType(8)
    eight = ir.VectorType(_I32, WIDTH)
    table = builder.module.globals.get("kept_first")
    if table is None:
        dropped = (~np.arange(256)[:, None] >> np.arange(WIDTH)) & 1  # (choice, lane)
        orders = np.argsort(dropped, kind="stable")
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
    """Store the `kept` lanes side by side from `start` on, and return the index after the last.

    What follows them may be overwritten, so the array needs room for all lanes.
    """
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
    """Return `array.flat[start + offsets]`, unchecked, for lanes of offsets."""
    return offsets.of(array.dtype)(array, types.int64, offsets), _gathering(array, offsets)


def _gathering(array: Any, offsets: Any) -> Callable[..., Any]:
    """Return the function that emits `gather`, for arguments of these types."""
    kind = offsets.of(array.dtype)

    def load_lane_by_lane(context: Any, builder: Any, _: Any, values: Any) -> Any:
        base = _address(context, builder, array, values, kind.llvm().element)
        found = kind.llvm()(None)
        for lane in map(_I32, range(kind.count)):
            step = builder.extract_element(values[2], lane)
            address = builder.gep(base, [context.cast(builder, step, offsets.dtype, types.int64)])
            found = builder.insert_element(found, builder.load(address, align=1), lane)
        return found

    def load_at_once(context: Any, builder: Any, _: Any, values: Any) -> Any:
        base = _address(context, builder, array, values, kind.llvm().element)
        steps = _converted(context, builder, values[2], offsets, offsets.of(types.int64))
        addresses = builder.gep(base, [_I32(0)])  # llvmlite's checks know only single offsets
        addresses.indices, addresses.type = [steps], ir.VectorType(base.type, kind.count)
        every = kind.of(types.boolean).llvm()([1] * kind.count)
        arguments = addresses, _I32(1), every, kind.llvm()(None)
        return _call(builder, "masked.gather", kind, *arguments, suffix=f".v{kind.count}p0")

    return load_lane_by_lane if _gathers_slowly() else load_at_once


def _gathers_slowly() -> bool:
    """Return whether kernels are compiled for one of AMD's processors.

    Loading lane by lane is faster there than the gather instruction, and than LLVM's stand-in for
    it, which works out every address in vector registers.
    """
    processor = config.CPU_NAME or binding.get_host_cpu_name()
    return processor.startswith("znver")


@intrinsic(prefer_literal=True)
def _permute(_: Any, array: Any, start: Any, offsets: Any, size: Any) -> Any:
    """Do `gather` within registers, by AVX-512, for offsets below the constant `size`."""
    assert array.dtype.bitwidth == 32 and offsets == _LanesType(types.int32, BATCH)
    kind = offsets.of(array.dtype)
    if not compiles_for("avx512f"):
        return kind(array, types.int64, offsets, size), _gathering(array, offsets)

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        words = offsets.llvm()
        indices = values[2]
        table = _address(context, builder, array, values, words)
        permute = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(words, [words] * 3), "llvm.x86.avx512.vpermi2var.d.512"
        )
        # One instruction picks from two registers, by the low five bits of each offset.
        picked = words(None)
        for first in range(0, size.literal_value, 2 * BATCH):
            low = builder.load(builder.gep(table, [_I32(first // BATCH)]), align=1)
            high = builder.load(builder.gep(table, [_I32(first // BATCH + 1)]), align=1)
            found = builder.call(permute, [low, indices, high])
            reached = builder.icmp_signed(">=", indices, words([first] * BATCH))
            picked = builder.select(reached, found, picked) if first else found
        return builder.bitcast(picked, kind.llvm())

    return kind(array, types.int64, offsets, size), lower


@inlined
def look_up(table: np.ndarray, offsets: Lanes, used: int) -> Lanes:
    """Return `table[offsets]`, as `gather` does, but faster if few of its entries are `used`.

    `offsets` are `BATCH` lanes of int32, from 0 up to `used`. The table must have room for 128
    numbers of 32 bits, since unused ones are read too.
    """
    if used <= 64:
        return _permute(table, 0, offsets, 64)
    if used <= 128:
        return _permute(table, 0, offsets, 128)
    return gather(table, 0, offsets)


@intrinsic(prefer_literal=True)
def numbers(_: Any, count: Any) -> Any:
    """Return the int32 lanes 0, 1, 2 and so on. `count` must be a constant."""
    kind = _LanesType(types.int32, count.literal_value)
    return kind(count), lambda *_: kind.llvm()(list(range(kind.count)))


def _reduction(symbol: str) -> Any:
    """Return an intrinsic that finds the least ("<") or the greatest (">") of a value's lanes."""

    def fold(_: Any, value: Any) -> Any:
        def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
            # Compare each lane with the one `step` away, until every lane holds the answer.
            folded = values[0]
            step = value.count // 2
            while step:
                order = ir.VectorType(_I32, value.count)([k ^ step for k in range(value.count)])
                other = builder.shuffle_vector(folded, folded, order)
                folded = _extreme(symbol)(builder, value, folded, other)
                step //= 2
            return builder.extract_element(folded, _I32(0))

        return value.dtype(value), lower

    return intrinsic(fold)


least = _reduction("<")
greatest = _reduction(">")


@intrinsic
def copy(_: Any, source: Any, target: Any, count: Any) -> Any:
    """Do `target.flat[:count] = source.flat[:count]`, for which numba would want to allocate."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        read = context.make_array(source)(context, builder, values[0])
        written = context.make_array(source)(context, builder, values[1])
        cgutils.raw_memcpy(builder, written.data, read.data, values[2], read.itemsize)

    return types.none(source, source, types.int64), lower


def aligned(shape: int | tuple[int, ...], dtype: Any) -> np.ndarray:
    """Return an array of zeros that starts on a cache line, so that lanes do not straddle two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


def aligned_copy(values: Any) -> np.ndarray:
    """Return a float32 copy of an array that starts on a cache line."""
    array = aligned(tuple(values.shape), np.float32)
    array[...] = np.asarray(values)
    return array


@inlined
def fill(array: np.ndarray, value: float) -> None:
    """Do `array.fill(value)`, in which numba would store only one short last axis at a time."""
    for at in range(array.size):
        array.flat[np.uint64(at)] = value


@inlined
def row(array: np.ndarray, number: int) -> Lanes:
    """Return one row of an array that is `WIDTH` wide."""
    return load(array, number * WIDTH, WIDTH)


@inlined
def set_rows(array: np.ndarray, vector: tuple[Lanes, Lanes, Lanes]) -> None:
    """Write a three-vector of lanes to the first three rows of an array that is `WIDTH` wide."""
    store(array, 0, vector[0])
    store(array, WIDTH, vector[1])
    store(array, 2 * WIDTH, vector[2])
