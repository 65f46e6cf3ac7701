"""A trained network to one ONNX file that is proved to agree with it."""

import base64
import copy
import logging
import warnings
from collections.abc import Iterable, Sequence

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from nephoscope.errors import NephoscopeError
from nephoscope.inference.card import CARD_KEY, SEEN_KEY, Card
from nephoscope.inference.model import BATCH_NAME, INPUT_NAME, open_session
from nephoscope.networks.base import SkyNetwork
from nephoscope.networks.rep_block import fuse_blocks
from nephoscope.sky.cover import Pixels
from nephoscope.training.data.batches import as_images

OPSET = 18
#: Of the largest logit, or of 1 if that is smaller.
TOLERANCE = 2e-3


class _FromPixels(nn.Module):
    def __init__(self, network: SkyNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.network(as_images(pixels)).values())


@torch.no_grad()
def to_onnx(network: SkyNetwork, proofs: Sequence[Pixels], fuse: bool = True) -> onnx.ModelProto:
    """Export, then check on each of `proofs`, (S, S, 3), against the network as it was trained."""
    shipped = copy.deepcopy(network).cpu().eval().to(memory_format=torch.contiguous_format)
    inputs = [torch.tensor(pixels[None]) for pixels in proofs]
    expected = [shipped(as_images(pixels)) for pixels in inputs]
    if fuse:
        fuse_blocks(shipped)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _FromPixels(shipped).eval(),
            (inputs[0].repeat(2, 1, 1, 1),),  # torch takes a size of 1 to be fixed
            dynamic_shapes=({0: BATCH_NAME},),
            input_names=[INPUT_NAME],
            output_names=list(expected[0]),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    _forget_origins(model.graph)

    session = open_session(model.SerializeToString())
    for pixels, outputs in zip(inputs, expected, strict=True):
        answers = session.run(list(outputs), {INPUT_NAME: pixels.numpy()})
        for answer, (name, logits) in zip(answers, outputs.items(), strict=True):
            gap = np.abs(answer - logits.numpy()).max() / max(1, float(logits.abs().max()))
            if not gap <= TOLERANCE:
                raise NephoscopeError(f"The exported '{name}' is off by {gap:.2g}; not saved.")
    return model


def _forget_origins(graph: onnx.GraphProto) -> None:
    """Torch notes each node's source file, with this machine's paths."""
    parts = graph.node, graph.input, graph.output, graph.value_info, graph.initializer
    for part in (graph, *(each for some in parts for each in some)):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")


def with_card(model: onnx.ModelProto, card: Card, seen: Iterable[bytes] = ()) -> bytes:
    digests = " ".join(base64.b64encode(digest).decode() for digest in sorted(seen))
    onnx.helper.set_model_props(model, {CARD_KEY: card.model_dump_json(), SEEN_KEY: digests})
    return bytes(model.SerializeToString())
