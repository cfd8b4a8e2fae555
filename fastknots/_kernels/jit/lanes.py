"""Turns plain Python arithmetic into straight-line machine code on four vector lanes.

A formula runs once on `Lane` objects, which record each operation as an LLVM instruction. Its loops
over the degree unroll as it runs. Kernels reach the code through its address, so the search compiles
once for all degrees and penalties.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic

LANES = 4
_DOUBLE, _WORD, _INDEX = ir.DoubleType(), ir.IntType(64), ir.IntType(32)
_VECTOR = ir.VectorType(_DOUBLE, LANES)
# Addresses of two inputs, the output and the constants; a knot for each lane; two table rows for each.
_SIGNATURE = ir.FunctionType(ir.VoidType(), [_WORD] * 4 + [_DOUBLE] * LANES + [_WORD] * 2 * LANES)


class Lane:
    """One number for each of four candidates. Products with 0 or 1, and sums with 0, cost nothing."""

    def __init__(self, code: Code, value: Any) -> None:
        self.code, self.value = code, value

    def _emit(self, name: str, left: Lane | float, right: Lane | float) -> Lane:
        code = self.code
        operation = getattr(code.builder, name)
        if name != "fdiv":
            code.operations += 1
        return Lane(code, operation(code.vector(left), code.vector(right), flags=("contract",)))

    def __add__(self, other: Lane | float) -> Lane:
        return self if other == 0 else self._emit("fadd", self, other)

    def __sub__(self, other: Lane | float) -> Lane:
        return self if other == 0 else self._emit("fsub", self, other)

    def __rsub__(self, other: float) -> Lane:
        return self._emit("fsub", other, self)

    def __mul__(self, other: Lane | float) -> Any:
        return 0.0 if other == 0 else self if other == 1 else self._emit("fmul", self, other)

    def __rtruediv__(self, other: float) -> Lane:
        return self._emit("fdiv", other, self)

    __radd__, __rmul__ = __add__, __mul__

    def if_above(self, bound: Lane | float, value: Lane | float, otherwise: float) -> Lane:
        """`value` where this exceeds `bound`, and `otherwise` elsewhere and for NaN."""
        code = self.code
        above = code.builder.fcmp_ordered(">", self.value, code.vector(bound))
        return Lane(code, code.builder.select(above, code.vector(value), code.vector(otherwise)))


class Code:
    """One function: `formula` reads its arguments and writes its output through this object."""

    def __init__(self, formula: Callable[[Code], None]) -> None:
        module = ir.Module()
        function = ir.Function(module, _SIGNATURE, "formula")
        self.builder = ir.IRBuilder(function.append_basic_block())
        self._arguments = function.args
        self.operations = 0  # Additions and multiplications, for the benchmark's estimate.
        formula(self)
        self.builder.ret_void()
        self._source = str(module)
        with global_compiler_lock:
            self._engine = binding.create_mcjit_compiler(binding.parse_assembly(self._source), _machine())
            self._engine.finalize_object()
            self.address: int = self._engine.get_function_address("formula")

    def assembly(self) -> str:
        return str(_machine().emit_assembly(binding.parse_assembly(self._source)))

    def vector(self, value: Lane | float) -> Any:
        return value.value if isinstance(value, Lane) else ir.Constant(_VECTOR, [float(value)] * LANES)

    def _pointer(self, address: Any, slot: int) -> Any:
        address = self.builder.add(address, _WORD(8 * LANES * slot))
        return self.builder.inttoptr(address, _VECTOR.as_pointer())

    def _load(self, address: Any, slot: int) -> Any:
        return self.builder.load(self._pointer(address, slot), align=8)

    def read(self, which: int, slot: int) -> Lane:
        """A slot of input 0 or 1."""
        return Lane(self, self._load(self._arguments[which], slot))

    def write(self, slot: int, value: Lane | float) -> None:
        self.builder.store(self.vector(value), self._pointer(self._arguments[2], slot), align=8)

    def constant(self, slot: int) -> Lane:
        return Lane(self, self._load(self._arguments[3], slot))

    def knot(self) -> Lane:
        vector = ir.Constant(_VECTOR, ir.Undefined)
        for lane in range(LANES):
            vector = self.builder.insert_element(vector, self._arguments[4 + lane], _INDEX(lane))
        return Lane(self, vector)

    def table_row(self, width: int) -> list[Lane]:
        """Each lane's two table rows, added and transposed, four columns at a time."""

        def mix(left: Any, right: Any, *order: int) -> Any:
            mask = ir.Constant(ir.VectorType(_INDEX, LANES), list(order))
            return self.builder.shuffle_vector(left, right, mask)

        rows, columns = self._arguments[4 + LANES :], []
        for slot in range(width // LANES):
            a, b, c, d = (
                self.builder.fadd(self._load(rows[2 * lane], slot), self._load(rows[2 * lane + 1], slot))
                for lane in range(LANES)
            )
            even = mix(a, b, 0, 4, 2, 6), mix(c, d, 0, 4, 2, 6)
            odd = mix(a, b, 1, 5, 3, 7), mix(c, d, 1, 5, 3, 7)
            columns += [mix(*pair, *half) for half in ((0, 1, 4, 5), (2, 3, 6, 7)) for pair in (even, odd)]
        return [Lane(self, column) for column in columns]


def _machine() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target = binding.Target.from_triple(binding.get_process_triple())
    features = binding.get_host_cpu_features().flatten()
    return target.create_target_machine(binding.get_host_cpu_name(), features, opt=2, jit=True)


@intrinsic
def run(typing: Any, address: Any, places: Any, knots: Any, rows: Any) -> Any:
    """Call a `Code` or a C function from a kernel, with the members of three tuples as its arguments."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        groups = zip(arguments[1:], signature.args[1:])
        flat = [builder.extract_value(group, i) for group, kind in groups for i in range(len(kind))]
        function = ir.FunctionType(ir.VoidType(), [value.type for value in flat])
        builder.call(builder.inttoptr(arguments[0], function.as_pointer()), flat)
        return context.get_dummy_value()

    return types.void(address, places, knots, rows), generate


@intrinsic
def array_at(typing: Any, address: Any, dtype: Any, shape: Any) -> Any:
    """The array that lies at an address. Unlike `numba.carray`, it needs no reference counting."""
    kind = types.Array(dtype.dtype, len(shape), "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(kind)(context, builder)
        lengths = [builder.extract_value(arguments[2], i) for i in range(len(shape))]
        strides = [size := _WORD(context.get_abi_sizeof(context.get_data_type(dtype.dtype)))]
        for length in lengths[:0:-1]:
            strides.insert(0, builder.mul(strides[0], length))
        data = builder.inttoptr(arguments[0], array.data.type)
        context.populate_array(array, data=data, shape=lengths, strides=strides, itemsize=size, meminfo=None)
        return array._getvalue()

    return kind(types.int64, dtype, shape), generate


@intrinsic
def bit_length(typing: Any, value: Any) -> Any:
    """`int.bit_length` for kernels."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sub(_WORD(64), builder.ctlz(arguments[0], ir.IntType(1)(0)))

    return types.int64(types.int64), generate
