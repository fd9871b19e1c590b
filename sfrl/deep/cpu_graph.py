"""The CPU's counterpart of a CUDA graph.

At these sizes, Python, autograd's bookkeeping and views take longer than the arithmetic. So one
call is recorded as the kernels that it ran, and later calls run those again on the same memory.
The results are those of eager execution, bit for bit.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from sfrl.core.errors import SfrlError

Result = TypeVar("Result")
Operator = Any  # one overload of a `torch.ops.aten` function


class CpuGraph(Generic[Result]):
    """For a function with fixed shapes. The next call overwrites the result."""

    def __init__(self, function: Callable[..., Result]) -> None:
        self._function, self._calls = function, 0

    def __call__(self, *inputs: Tensor) -> Result:
        self._calls += 1
        if self._calls == 1:  # which may allocate what later calls add to
            return self._function(*inputs)
        if self._calls == 2:
            self._inputs = [x.clone() for x in inputs]
            with _Recorder() as recorder:
                self._result = self._function(*self._inputs)
            self._kernels = list(_kernels(_needed(recorder.calls, self._result)))
            return self._result
        with torch.inference_mode():
            for static, x in zip(self._inputs, inputs, strict=True):
                static.copy_(x)
            for kernel in self._kernels:
                kernel()
        return self._result


class _Call(NamedTuple):
    operator: Operator
    args: list[Any]
    kwargs: dict[str, Any]
    outputs: list[Tensor]

    def has_effect(self) -> bool:
        is_random = torch.Tag.nondeterministic_seeded in self.operator.tags
        return bool(self.operator._schema.is_mutable or is_random)

    def reads(self) -> set[int]:
        """The memory whose values count: `ones_like` and `new_zeros` take only a shape."""
        name = self.operator.overloadpacket.__name__
        if name.endswith("_like") or name.startswith("new_"):
            return set()
        return _memory([self.args, list(self.kwargs.values())])


class _Recorder(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.calls: list[_Call] = []

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or torch would import its compiler: see optimiser.py

    def __torch_dispatch__(
        self, operator: Operator, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(operator.tags):
            raise SfrlError(
                f"a graph cannot hold {operator}, whose result steers Python or sets a shape. "
                "Use execution=eager."
            )
        kwargs = kwargs or {}
        result = operator(*args, **kwargs)
        if torch.Tag.inplace_view not in operator.tags:
            keywords = {name: _aliases(value) for name, value in kwargs.items()}
            self.calls.append(_Call(operator, _aliases(args), keywords, _tensors(_aliases(result))))
        return result


def _needed(calls: list[_Call], result: Any) -> list[_Call]:
    """Without those whose outputs nothing reads, such as the loss's own total."""
    needed, read = [], _memory(result)
    for call in reversed(calls):
        if call.has_effect() or _memory(call.outputs) & read:
            needed.append(call)
            read |= call.reads()
    return needed[::-1]


def _kernels(calls: list[_Call]) -> Iterator[Callable[[], Any]]:
    """Views and constants stay as they are from call to call, so they need no kernel."""
    written = _memory([call.args for call in calls if call.operator._schema.is_mutable])
    constant: set[int] = set()
    for call in calls:
        operator, args, kwargs, outputs = call
        if operator._schema.is_mutable:
            yield partial(operator.op, *args, **kwargs)
        elif _memory(outputs) <= call.reads():
            continue
        elif call.reads() <= constant and not (call.has_effect() or _memory(outputs) & written):
            constant |= _memory(outputs)
        else:
            yield _into_outputs(call)


def _into_outputs(call: _Call) -> Callable[[], Any]:
    """By the operator's `out=` form, or else by a copy."""
    operator, args, kwargs, outputs = call
    if operator is torch.ops.aten._to_copy.default:  # which has no such form, but needs none
        return partial(outputs[0].copy_, args[0])
    signature = [(x.name, str(x.type)) for x in operator._schema.arguments]
    for name in operator.overloadpacket.overloads():
        form = getattr(operator.overloadpacket, name)
        outs = [x.name for x in form._schema.arguments if x.is_out]
        others = [(x.name, str(x.type)) for x in form._schema.arguments if not x.is_out]
        if (
            len(outs) == len(outputs)
            and others == signature
            and torch.Tag.generated not in form.tags
        ):
            return partial(form.op, *args, **kwargs, **dict(zip(outs, outputs, strict=True)))

    def copy() -> None:
        for output, new in zip(outputs, _tensors(operator(*args, **kwargs)), strict=True):
            output.copy_(new)

    return copy


def _aliases(value: Any) -> Any:
    """The same memory, in tensors whose shapes no later call can change."""
    if isinstance(value, list | tuple):
        return [_aliases(item) for item in value]
    return value.detach() if isinstance(value, Tensor) else value


def _tensors(value: Any) -> list[Tensor]:
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in _tensors(item)]
    return [value] if isinstance(value, Tensor) else []


def _memory(value: Any) -> set[int]:
    return {tensor.untyped_storage().data_ptr() for tensor in _tensors(value)}
