"""A vector of doubles for numba kernels, so that one instruction serves several channels or edges.

numba vectorises only the simplest loops. A kernel written with this type says itself what goes in
a register. LLVM splits the vector on processors with narrower registers, so it runs anywhere.
An array of vectors is a C-contiguous float64 array whose last axis has length `WIDTH`, or a float32
one with twice as many lanes.
A tuple of vectors has a length that the compiler knows, so it too stays in registers.
Indices are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, models, overload, register_model

from cbtlib._fused.compiling import compiled
from cbtlib.arrays import Array

_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
#: AVX-512 has 32 registers of eight doubles. AVX2 and ARM have room for 16 vectors of four.
WIDTH = 8 if "+avx512f" in _FEATURES else 4
_BYTES = 8 * WIDTH
#: A tuple that is passed for its length alone, so that the compiler unrolls a loop that long.
Unrolled = tuple[int, ...]


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"lanes({dtype})")


def _vector_of(scalar: Any) -> Any:
    return ir.VectorType(scalar, WIDTH if scalar == ir.DoubleType() else 2 * WIDTH)


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _vector_of(manager.lookup(kind.dtype).get_value_type()))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """A pointer to the vector at `array[index]`, for an intrinsic that starts with those two."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    shape, index = (cgutils.unpack_tuple(builder, part) for part in (array.shape, values[1]))
    offset = context.get_constant(types.intp, 0)
    for length, value, kind in zip(shape, index, signature.args[1], strict=False):
        position = context.cast(builder, value, kind, types.intp)
        offset = builder.add(builder.mul(offset, length), position)
    vector = _vector_of(context.get_value_type(signature.args[0].dtype))
    if len(index) == len(shape):
        return builder.bitcast(builder.gep(array.data, [offset]), vector.as_pointer())
    return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [offset])


def _parts(builder: Any, value: Any) -> list[Any]:
    """The members of a tuple, or a lone value as a list of one."""
    return cgutils.unpack_tuple(builder, value) if isinstance(value.type, ir.ArrayType) else [value]


def _elementwise(operation: Callable[..., Any], *kinds: Any) -> Any:
    """An intrinsic that applies `operation` to vectors, or to each member of tuples of them."""
    count = max((len(kind) for kind in kinds if isinstance(kind, types.UniTuple)), default=0)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = [_parts(builder, value) for value in values]
        each = [operation(builder, *(p[k % len(p)] for p in parts)) for k in range(count or 1)]
        return cgutils.pack_array(builder, each) if count else each[0]

    one = kinds[0].dtype if isinstance(kinds[0], types.UniTuple) else kinds[0]
    return (types.UniTuple(one, count) if count else one)(*kinds), build


def _fma(builder: Any, *vectors: Any) -> Any:
    vector = vectors[0].type
    kind = ir.FunctionType(vector, [vector] * 3)
    name = f"llvm.fmuladd.v{vector.count}{vector.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), vectors)


def _where_positive(builder: Any, test: Any, vector: Any) -> Any:
    zero = vector.type(None)
    return builder.select(builder.fcmp_ordered(">", test, zero), vector, zero)


def _shuffle(builder: Any, vector: Any, source: Callable[[int], int]) -> Any:
    order = [source(lane) for lane in range(vector.type.count)]
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(order))(order))


def _splat(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_vector_of(number.type)(None), number, ir.IntType(32)(0))
    return _shuffle(builder, first, lambda lane: 0)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The vector `array[index]`, where `index` is a tuple with one entry per axis but the last.

    With an entry for the last axis too, it is the vector that starts there. That entry may run on
    into the following rows.
    """

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return (_Lanes(array.dtype)(array, index), build) if array.layout == "C" else None


@intrinsic
def load_each(_: Any, array: Any, index: Any, like: Any) -> Any:
    """A tuple of consecutive vectors from `array[index]` on, as long as the tuple `like`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _address(context, builder, signature, values)
        places = [cgutils.gep(builder, first, k) for k in range(len(like))]
        return cgutils.pack_array(builder, [builder.load(place, align=4) for place in places])

    signature = types.UniTuple(_Lanes(array.dtype), len(like))(array, index, like)
    return (signature, build) if array.layout == "C" else None


@intrinsic
def load_across(_: Any, array: Any, index: Any, like: Any) -> Any:
    """The vector at `index` in `array[0]`, `array[1]`, ...: a tuple as long as `like`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = types.Tuple((types.intp, *index))
        rest = cgutils.unpack_tuple(builder, values[1])
        vectors = []
        for k in range(len(like)):
            at = context.make_tuple(builder, kind, [context.get_constant(types.intp, k), *rest])
            place = _address(context, builder, types.void(array, kind), (values[0], at))
            vectors.append(builder.load(place, align=4))
        return cgutils.pack_array(builder, vectors)

    signature = types.UniTuple(_Lanes(array.dtype), len(like))(array, index, like)
    return (signature, build) if array.layout == "C" else None


@intrinsic
def store(_: Any, array: Any, index: Any, vectors: Any) -> Any:
    """Write a vector at `array[index]`, or a tuple of them from there on."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first = _address(context, builder, signature, values)
        for k, vector in enumerate(_parts(builder, values[2])):
            builder.store(vector, cgutils.gep(builder, first, k), align=4)

    return (types.void(array, index, vectors), build) if array.layout == "C" else None


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """The same number in every lane."""
    kind = number if number == types.float32 else types.float64
    return _Lanes(kind)(kind), lambda context, builder, signature, values: _splat(builder, *values)


@intrinsic
def splat_each(_: Any, table: Any, row: Any, like: Any) -> Any:
    """`splat` of the first entries of `table[row]`, as a tuple as long as `like`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(table)(context, builder, values[0])
        indices = [[values[1], context.get_constant(types.intp, k)] for k in range(len(like))]
        places = [cgutils.get_item_pointer(context, builder, table, array, at) for at in indices]
        return cgutils.pack_array(builder, [_splat(builder, builder.load(at)) for at in places])

    return types.UniTuple(_Lanes(table.dtype), len(like))(table, types.intp, like), build


@intrinsic
def repeat(_: Any, vector: Any, like: Any) -> Any:
    """A tuple of copies of `vector`, as long as `like`."""
    return _elementwise(lambda builder, vector, _: vector, vector, like)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, in one instruction where the processor has it. Any of them may be a tuple."""
    return _elementwise(_fma, a, b, c)


@intrinsic
def dot(_: Any, a: Any, b: Any, start: Any) -> Any:
    """`start + a[0] * b[0] + a[1] * b[1] + ...` for two tuples of vectors."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total = values[2]
        for pair in zip(_parts(builder, values[0]), _parts(builder, values[1]), strict=True):
            total = _fma(builder, *pair, total)
        return total

    return start(a, b, start), build


@intrinsic
def where_positive(_: Any, test: Any, vector: Any) -> Any:
    """`vector` in the lanes where `test` is positive, and zero in the others."""
    return _elementwise(_where_positive, test, vector)


@intrinsic
def relu(_: Any, vector: Any) -> Any:
    """`vector` with zeros in place of its negative lanes."""
    return _elementwise(lambda builder, x: _where_positive(builder, x, x), vector)


@intrinsic
def add_lanes(_: Any, vector: Any) -> Any:
    """The sum of a vector's lanes."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, half = values[0], values[0].type.count // 2
        while half:
            vector = builder.fadd(vector, _shuffle(builder, vector, half.__xor__))
            half //= 2
        return builder.extract_element(vector, ir.IntType(32)(0))

    return vector.dtype(vector), build


def _define(symbol: Any, instruction: str) -> None:
    """An operator between a vector and another, or each of a tuple of them."""

    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _elementwise(lambda builder, x, y: getattr(builder, instruction)(x, y), a, b)

    @overload(symbol, strict=False)
    def _(a: Any, b: Any) -> Any:
        other = b.dtype if isinstance(b, types.UniTuple) else b
        return (lambda a, b: apply(a, b)) if isinstance(a, _Lanes) and a == other else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@compiled()
def zeros_like(like: Array, shape: tuple[int, ...]) -> Array:
    """Zero vectors, (*shape, lanes), with the dtype of `like`. None straddles two cache lines."""
    size = width = _BYTES // like.itemsize
    for length in shape:
        size *= length
    memory = np.zeros(size + width, like.dtype)
    first = -(np.intp(memory.ctypes.data) // like.itemsize) % width
    return memory[first : first + size].reshape(shape + (width,))  # noqa: RUF005
