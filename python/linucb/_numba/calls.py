"""Calls of the C functions in cpp/bindings/compiled_calls.cpp, whose layouts this file mirrors."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import box, intrinsic, models, register_jitable, register_model

from .values import ArmSetType

TABLE = ("select_arm", "choose_arm", "count_arms", "score_means", "learn_row")
DONE, BAD_INPUT, NO_MEMORY, FAILED = range(4)


class Call(cgutils.Structure):
    """The first argument of every C function: the policy, the features, and any error's message."""

    _fields = (
        ("policy", types.voidptr),
        ("set", types.voidptr),
        ("policy_columns", types.intp),
        ("set_columns", types.intp),
        ("data", types.voidptr),
        ("itemsize", types.intp),
        ("ndim", types.intp),
        ("rows", types.intp),
        ("cols", types.intp),
        ("row_stride", types.intp),
        ("col_stride", types.intp),
        ("message", types.voidptr),
    )


class MessageType(types.Type):
    """The type of an error's C string, which becomes a `str` only as the error reaches Python."""

    def __init__(self) -> None:
        super().__init__("linucb.Message")


register_model(MessageType)(models.OpaqueModel)


@box(MessageType)
def _box_message(numba_type: MessageType, message: Any, c: Any) -> Any:
    return c.pyapi.string_from_string(message)


@register_jitable
def checked(outcome: Any) -> Any:
    """Return the outputs of a call, or raise its error."""
    status, message, outputs = outcome
    if status == BAD_INPUT:
        raise ValueError(message)
    if status == NO_MEMORY:
        raise MemoryError(message)
    if status == FAILED:
        raise RuntimeError(message)
    return outputs


def _call_of(context: Any, builder: Any, numba_types: Any, values: Any) -> Call:
    """Return the Call for a policy and its features. The fields that do not apply are 0."""
    (policy_type, features_type, _), (policy, features, _) = numba_types, values
    policy = context.make_helper(builder, policy_type, policy)
    features = context.make_helper(builder, features_type, features)
    call = Call(context, builder)
    call.policy, call.policy_columns = policy.core, policy.columns
    if isinstance(features_type, ArmSetType):
        call.set, call.set_columns, call.ndim = features.core, features.columns, cgutils.intp_t(2)
        return call
    call.data = builder.bitcast(features.data, cgutils.voidptr_t)
    call.itemsize, call.ndim = features.itemsize, cgutils.intp_t(features_type.ndim)
    shape = cgutils.unpack_tuple(builder, features.shape)
    strides = cgutils.unpack_tuple(builder, features.strides)
    if features_type.ndim == 1:
        shape, strides = [cgutils.intp_t(1), *shape], [cgutils.intp_t(0), *strides]
    call.rows, call.cols = shape
    call.row_stride, call.col_stride = strides
    return call


def _function(name: str, inputs: list[Any], outputs: list[Any]) -> Any:
    """Return one of the C functions, as f(policy, features, inputs), whose result `checked` takes.

    After its Call, the C function takes the inputs, and then a pointer to each output.
    """
    outcome = types.Tuple([types.uint8, MessageType(), types.Tuple(outputs)])

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        call = _call_of(context, builder, signature.args, values)
        places = [cgutils.alloca_once(builder, context.get_value_type(each)) for each in outputs]
        arguments = [call._getpointer(), *cgutils.unpack_tuple(builder, values[2]), *places]

        prototype = ir.FunctionType(cgutils.int8_t, [each.type for each in arguments])
        table = context.make_helper(builder, signature.args[0], values[0]).table
        table = builder.bitcast(table, prototype.as_pointer().as_pointer())
        function = builder.load(cgutils.gep(builder, table, TABLE.index(name)))
        status = builder.call(function, arguments)

        results = context.make_tuple(builder, outcome[2], [builder.load(each) for each in places])
        return context.make_tuple(builder, outcome, [status, call.message, results])

    @intrinsic
    def function(typing_context: Any, policy: Any, features: Any, given: Any) -> Any:
        return outcome(policy, features, types.Tuple(inputs)), generate

    return function


_index, _double = types.intp, types.float64

select_arm = _function("select_arm", [_index], [_index])
choose_arm = _function("choose_arm", [_index, _index], [_index, _double])
count_arms = _function("count_arms", [], [_index])
score_mean = _function("score_means", [_index, _index], [_double])
score_means = _function("score_means", [_index, _index, types.voidptr], [])
learn_row = _function("learn_row", [_index, _double, _double], [])
