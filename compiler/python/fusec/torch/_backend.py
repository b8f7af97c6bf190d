"""From Dynamo's graph, through AOTAutograd, to forward and backward graphs of ATen ops."""

import functools
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch._decomp import core_aten_decompositions, get_decompositions
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.fx import Graph, GraphModule
from torch.utils.checkpoint import CheckpointPolicy

from .._arguments import fail
from . import _report
from ._assemble import assemble
from ._ops import TABLE
from ._support import is_item

aten = torch.ops.aten

# Core ATen keeps these whole. In pieces, a backward graph can recompute them from small parts.
_ALSO_DECOMPOSED = [
    aten._batch_norm_no_update,
    aten._batch_norm_with_update_functional,
    aten._fused_rms_norm,
    aten._log_softmax,
    aten._native_batch_norm_legit,
    aten._native_batch_norm_legit_functional,
    aten._native_batch_norm_legit_no_training,
    aten._softmax,
    aten.addmv,
    aten.batch_norm_backward,
    aten.elu,
    aten.hardtanh,
    aten.leaky_relu,
    aten.linalg_vector_norm,
    aten.native_batch_norm,
    aten.native_group_norm,
    aten.native_layer_norm,
]
# PyTorch's own kernels beat the pieces of these, or alone check their indices.
_KEPT_WHOLE = ("_scaled_dot_product", "col2im", "isin", "max_unpool", "unfold_backward")


@functools.cache
def _decompositions() -> dict[Any, Callable[..., Any]]:
    known = {**dict(core_aten_decompositions().items()), **get_decompositions(_ALSO_DECOMPOSED)}
    return {
        op: pieces
        for op, pieces in known.items()
        if op not in TABLE and not op.__name__.startswith(_KEPT_WHOLE)
    }


def _divide(joint: GraphModule, *args: Any, **kwargs: Any) -> Any:
    """Into a forward and a backward graph.

    PyTorch would let the second read again an input that the first has overwritten.
    """
    writes = joint.graph.find_nodes(op="call_function", target=aten.copy_.default)
    overwritten = [write.args[0] for write in writes]
    for tensor in overwritten:
        for reader in tensor.users:
            if getattr(reader.target, "is_view", False) or is_item(reader):
                overwritten.append(reader)
            elif reader.op == "call_function" and reader not in writes:
                reader.meta["recompute"] = CheckpointPolicy.MUST_SAVE
    return min_cut_rematerialization_partition(joint, *args, **kwargs)


def _return_written_inputs(graph: Graph) -> None:
    """In place of the results of the writes, which are those very tensors."""
    for write in graph.find_nodes(op="call_function", target=aten.copy_.default):
        graph.output_node().replace_input_with(write, write.args[0])


def _compile(kind: str, module: GraphModule, example_inputs: Sequence[Any]) -> Callable[..., Any]:
    start = time.perf_counter()
    report = _report.begin(kind)
    _return_written_inputs(module.graph)
    function = assemble(module, report)
    report.compile_seconds += time.perf_counter() - start
    return function


def backend(
    module: GraphModule,
    example_inputs: Sequence[Any],
    *,
    mode: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> Any:
    """What `torch.compile` calls for each graph that Dynamo captures."""
    if options or mode not in (None, "default"):
        fail(f"torch.compile: fusec has no modes or options, but got {options or mode!r}.")
    return aot_autograd(
        fw_compiler=functools.partial(_compile, "forward"),
        bw_compiler=functools.partial(_compile, "backward"),
        inference_compiler=functools.partial(_compile, "inference"),
        partition_fn=_divide,
        decompositions=_decompositions(),
        keep_inference_input_mutations=True,
    )(module, example_inputs)
