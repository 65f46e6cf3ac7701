"""A trained network to one ONNX file that is proved to agree with it."""

import base64
import copy
import logging
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from nephoscope.errors import NephoscopeError
from nephoscope.inference.card import CARD_KEY, SEEN_KEY, Card
from nephoscope.inference.model import BATCH_NAME, INPUT_NAME, WEATHER_NAME, open_session
from nephoscope.networks.base import SkyNetwork
from nephoscope.sky.cover import Pixels
from nephoscope.training.data.batches import as_images

OPSET = 18
#: Of the largest logit, or of 1 if that is smaller. It is twice fp16's precision, which the stored
#: weights have; summing in another order costs far less.
TOLERANCE = 2e-3


class _FromPixels(nn.Module):
    def __init__(self, network: SkyNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor, weather: Tensor | None = None) -> tuple[Tensor, ...]:
        return tuple(self.network(as_images(pixels), weather=weather).values())


@torch.no_grad()
def to_onnx(network: SkyNetwork, proofs: Sequence[Pixels], fuse: bool = True) -> onnx.ModelProto:
    """Export, then check on each of `proofs`, (S, S, 3), against the network as it was trained."""
    shipped = copy.deepcopy(network).cpu().eval().to(memory_format=torch.contiguous_format)
    inputs = [_inputs(network, pixels, number) for number, pixels in enumerate(proofs)]
    expected = [shipped(as_images(e[INPUT_NAME]), weather=e.get(WEATHER_NAME)) for e in inputs]
    if fuse:
        shipped.fuse()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    twice = tuple(torch.cat([each, each]) for each in inputs[0].values())  # 1 would be fixed
    with warnings.catch_warnings(action="ignore"), _explaining_failure():
        program = torch.onnx.export(
            _FromPixels(shipped).eval(),
            twice,
            dynamic_shapes=({0: BATCH_NAME},) * len(inputs[0]),
            input_names=list(inputs[0]),
            output_names=list(expected[0]),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    _forget_origins(model.graph)

    session = open_session(model.SerializeToString())
    for given, outputs in zip(inputs, expected, strict=True):
        answers = session.run(list(outputs), {name: each.numpy() for name, each in given.items()})
        for answer, (name, logits) in zip(answers, outputs.items(), strict=True):
            gap = np.abs(answer - logits.numpy()).max() / max(1, float(logits.abs().max()))
            if not gap <= TOLERANCE:
                raise NephoscopeError(f"The exported '{name}' is off by {gap:.2g}; not saved.")
    return model


def _inputs(network: SkyNetwork, pixels: Pixels, missing: int) -> dict[str, Tensor]:
    """Each proof lacks one more reading than the last."""
    inputs = {INPUT_NAME: torch.tensor(pixels[None])}
    if network.readings:
        inputs[WEATHER_NAME] = torch.tensor([[r.mean + r.deviation for r in network.readings]])
        inputs[WEATHER_NAME][:, :missing] = torch.nan
    return inputs


@contextmanager
def _explaining_failure() -> Iterator[None]:
    try:
        yield
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise NephoscopeError(
            f"Can't export the network to ONNX: {cause} Its forward must not branch on a "
            "tensor's values or fix the batch's size. Mend it, then add --resume."
        ) from error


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
