import copy

import numpy as np
import pytest
import timm
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support import REPO
from torch.nn import functional

from nephoscope.errors import NephoscopeError
from nephoscope.experiments.trials import plan
from nephoscope.inference.model import open_session
from nephoscope.networks.channel_attention import kernel_size
from nephoscope.networks.cloudrve import CloudRVEEncoder
from nephoscope.networks.colour_path import ColourPath, Interpolating
from nephoscope.networks.registry import build_network, learnable
from nephoscope.networks.rep_block import RepBlock
from nephoscope.networks.settings import CloudRVESettings, NetworkSettings, Tasks
from nephoscope.networks.stem import brightened
from nephoscope.training.data.batches import as_images
from nephoscope.training.export import to_onnx
from nephoscope.training.recipe import read_recipe
from nephoscope.training.start import complete_recipe

EVERYTHING = Tasks(classes=tuple("abcdefg"), masks=True)
BLOCKS = st.builds(
    CloudRVESettings,
    pointwise_branches=st.sampled_from([1, 2]),
    channel_attention=st.sampled_from(["none", "eca", "neca"]),
)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def built(arch="cloudy-net", size=64, **own):
    values = {"arch": arch, "size": size, "pretrained": False, **own}
    chosen = NetworkSettings.parse(values, "")
    return build_network(chosen, learnable(chosen, EVERYTHING))


@torch.no_grad()
def as_if_trained(network, seed, spread=0.5):
    torch.manual_seed(seed)
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.running_mean.normal_(0, spread)
            layer.running_var.uniform_(0.5, 2)
            layer.weight.mul_(torch.rand_like(layer.weight) + 0.5)
            layer.bias.normal_(0, spread)
        elif isinstance(layer, torch.nn.Conv1d):
            layer.weight.normal_()
    return network.eval()


@given(
    BLOCKS, st.sampled_from([3, 8]), st.sampled_from([1, 2]), st.integers(5, 12), st.integers(0, 99)
)
def test_a_fused_block_is_one_3x3_that_agrees(variant, inputs, stride, side, seed):
    block = as_if_trained(RepBlock(inputs, 8, stride, variant), seed)
    fused, maps = copy.deepcopy(block), torch.randn(2, inputs, side, side)
    fused.fuse()
    assert [each.kernel_size for each in fused.branches.values()] == [(3, 3)]
    torch.testing.assert_close(fused(maps), block(maps), atol=1e-4, rtol=1e-4)


@settings(max_examples=2)
@given(BLOCKS, st.integers(0, 99))
def test_trained_and_exported_cloudrve_agree(variant, seed):
    network = as_if_trained(built("cloudrve", cloudrve=variant), seed, 0.1)
    proof, other = np.random.default_rng(seed).integers(256, size=(2, 64, 64, 3), dtype=np.uint8)
    exported = to_onnx(network, [proof])
    kernels = [each.dims[2:] for each in exported.graph.initializer if len(each.dims) == 4]
    assert (kernels.count([3, 3]), b"site-packages" in exported.SerializeToString()) == (22, False)
    (answer,) = open_session(exported.SerializeToString()).run(None, {"pixels": other[None]})
    expected = network(as_images(torch.tensor(other[None])))["type"].detach().numpy()
    np.testing.assert_allclose(answer, expected, atol=1e-3 * np.abs(expected).max())


@pytest.mark.parametrize(("attention", "gain"), [("none", 1), ("eca", 0.5), ("neca", 1)])
def test_cloudrve_starts_out_as_the_repvgg_it_was_given(attention, gain):
    """ECA's one gate halves each block's output, which the next batch norm undoes in training."""
    repvgg = as_if_trained(timm.create_model("repvgg_a0"), 0, 0.1)
    encoder = CloudRVEEncoder(CloudRVESettings(channel_attention=attention)).eval()
    encoder.load_repvgg(repvgg.state_dict())
    for name, gates in encoder.named_parameters():
        if "gates" in name:
            gates.data.zero_()
    assert torch.equal(encoder.stem.branches["conv_kxk"].bn.weight, repvgg.stem.conv_kxk.bn.weight)
    images, training = torch.rand(4, 3, 64, 64).double(), attention == "eca"
    for layer in (*encoder.double().modules(), *repvgg.double().modules()):
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.eps = 1e-14  # the one term that doesn't scale
    expected = gain * repvgg.train(training).forward_features(encoder.normalise(images))
    torch.testing.assert_close(encoder.train(training)(images)[-1], expected, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(("width", "mebibytes"), [("a0", 32.9), ("a2", 112.6)])
def test_cloudrves_sizes(width, mebibytes):
    parameters = built("cloudrve", cloudrve={"width": width}).parameters()
    assert sum(each.numel() for each in parameters) / 2**18 == pytest.approx(mebibytes, abs=0.1)
    assert [kernel_size(channels) for channels in (48, 96, 128, 1408)] == [3, 3, 5, 5]


SMALL = "mobilenetv3_small_050"


@pytest.mark.parametrize(
    "values",
    [
        {"arch": "torchvision:googlenet"},
        *(
            {"cloudy_net": {"encoder": e}}
            for e in ("cloudrve", "vgg11", "regnety_002", "resnet10t")
        ),
        {"cloudy_net": {"encoder": "convnext_atto", "decoder_widths": [8] * 5, "colour_width": 0}},
        {"cloudy_net": {"encoder": SMALL, "levels": 1}},
        {"cloudy_net": {"encoder": SMALL, "pruned": ["blocks.4.2", "blocks.5"]}},
        {"cloudy_net": {"encoder": SMALL, "decoder_skips": "add"}, "size": 75},
        {"cloudy_net": {"encoder": SMALL, "decoder_skips": "add", "decoder_widths": [8] * 5}},
        {"cloudy_net": {"encoder": SMALL, "levels": 2, "level_weights": [0.3, 0.7]}},
        {"cloudy_net": {"encoder": SMALL, "attention_heads": 0}, "size": 75},
        {"cloudy_net": {"encoder": SMALL, "texture_stem": True, "brighten": True}, "size": 100},
        {"cloudy_net": {"encoder": SMALL, "smooth_edges": True}, "size": 75},
        {"cloudy_net": {"encoder": SMALL, "smooth_edges": True, "texture_stem": True}, "size": 100},
    ],
    ids=str,
)
def test_every_part_of_every_network_gets_a_gradient(values):
    network, side = built(**values), values.get("size", 64)
    outputs = network(torch.rand(2, 3, side, side))
    assert outputs["type"].shape == (2, 7)
    assert "arch" in values or outputs["mask"].shape == (2, 3, side, side)
    sum(each.square().mean() for each in outputs.values()).backward()
    assert [name for name, each in network.named_parameters() if each.grad is None] == []


@pytest.mark.parametrize("block", ["blocks.9", "blocks.1.0"])
def test_pruning_a_block_that_cant_go_names_it(block):
    with pytest.raises(NephoscopeError, match=f"without {block}"):
        built(cloudy_net={"encoder": SMALL, "pruned": [block]})


@pytest.mark.parametrize("smooth", [False, True])
def test_the_colour_paths_contrasts_are_zero_on_an_even_sky(smooth):
    path = ColourPath(8, 2, smooth)
    images = torch.tensor([0.3, 0.5, 0.8]).view(1, 3, 1, 1).repeat(1, 1, 32, 32)
    before = path(images, torch.zeros(1, 8, 8, 8))
    path.kernels.data[8:] *= 2
    after = path(images, torch.zeros(1, 8, 8, 8))
    inner = slice(4, -4) if smooth else slice(2, -2)  # it draws on one more block
    assert torch.allclose(before[..., inner, inner], after[..., inner, inner], atol=1e-4)


@pytest.mark.parametrize("block", [2, 3])
def test_smooth_edges_start_as_bilinear_enlargement(block):
    layer, hidden = Interpolating(8, block), torch.randn(2, 8, 7, 9)
    expected = functional.interpolate(layer.shared(hidden), scale_factor=block, mode="bilinear")
    found, inner = layer(hidden), (..., slice(block, -block), slice(block, -block))
    torch.testing.assert_close(found[inner], expected[inner])
    # The outermost pixels are less sure, but of the same class.
    assert torch.equal(found.argmax(1), expected.argmax(1))


def test_a_dark_frame_is_brightened_and_a_bright_one_left_alone():
    bright = 0.4 + 0.2 * torch.rand(1, 3, 48, 48)
    same, dark = brightened(torch.cat([bright, bright / 4]))
    assert torch.equal(same, bright[0]) and 0.3 < dark.mean() < 0.4


@pytest.mark.parametrize("smooth", [False, True])
def test_an_exported_network_takes_any_number_of_frames(smooth):
    """`to_onnx` itself refuses an export that disagrees with the network."""
    parts = {"encoder": SMALL, "texture_stem": True, "brighten": True, "smooth_edges": smooth}
    network = built(size=96, cloudy_net=parts)
    for each in network.decoder.colour_path.decide.parameters():
        each.data.normal_()  # some start at zero, which would hide a fault
    frames = np.random.default_rng(0).integers(256, size=(3, 96, 96, 3), dtype=np.uint8)
    frames[1] //= 8
    content = to_onnx(as_if_trained(network, 0, 0.1), frames[:1]).SerializeToString()
    (together,) = open_session(content, None).run(["mask"], {"pixels": frames})
    (alone,) = open_session(content).run(["mask"], {"pixels": frames[1:2]})
    np.testing.assert_allclose(together[1:2], alone, atol=1e-3)


@pytest.mark.parametrize("path", sorted((REPO / "recipes").rglob("*.toml")), ids=lambda p: p.stem)
def test_every_recipe_is_valid(path, tmp_path):
    values = read_recipe(path)
    several = "variants" in values
    recipes = (
        [t.recipe for t in plan(values, tmp_path, path)] if several else [complete_recipe(values)]
    )
    assert len({each.model_dump_json(exclude={"name"}) for each in recipes}) == len(recipes)
