"""Neural baselines that give a type only."""

from collections.abc import Sequence
from itertools import pairwise

import torchvision
from torch import Tensor, nn

from nephoscope.errors import NephoscopeError
from nephoscope.networks.base import Normalise, Outputs, SkyNetwork, convolutions_of, last_layer
from nephoscope.networks.encoders import fetching, normalise_for, timm_model
from nephoscope.networks.settings import NetworkSettings, Tasks


class Classifier(SkyNetwork):
    """Wraps a module that takes normalised images to class logits."""

    def __init__(self, body: nn.Module, normalise: Normalise, classes: int) -> None:
        super().__init__()
        self.body, self.normalise = body, normalise
        self.type_layer = last_layer(self, classes)
        self.heat_layers = convolutions_of(body)

    def forward(
        self, images: Tensor, segment: int | None = None, weather: Tensor | None = None
    ) -> Outputs:
        return {"type": self.body(self.normalise(images))}


class LibraryClassifier(Classifier):
    """One with published weights for all but its last layer."""

    def __init__(self, body: nn.Module, normalise: Normalise, classes: int) -> None:
        super().__init__(body, normalise, classes)
        # EfficientNet's kin scale a new head by its classes. For 7, not 1,000, its first logits
        # are so large that a short run goes on undoing them.
        if self.type_layer and isinstance(head := self.get_submodule(self.type_layer), nn.Linear):
            head.reset_parameters()

    def encoder_parameters(self) -> list[nn.Parameter]:
        named = self.named_parameters()
        return [each for name, each in named if name.rpartition(".")[0] != self.type_layer]


def timm_classifier(name: str, settings: NetworkSettings, classes: int) -> Classifier:
    body = timm_model(name, settings.pretrained, settings.size, num_classes=classes)
    return LibraryClassifier(body, normalise_for(body), classes)


def torchvision_classifier(name: str, settings: NetworkSettings, classes: int) -> Classifier:
    if name not in torchvision.models.list_models(torchvision.models):
        raise NephoscopeError(f"torchvision has no classifier named '{name}'.")
    # Left alone, these two return side outputs in training and rescale only when pretrained.
    inception = {"aux_logits": False, "transform_input": True, "init_weights": True}
    options = inception if name in ("googlenet", "inception_v3") else {}
    with fetching(name, settings.pretrained):
        body = torchvision.models.get_model(name, num_classes=classes, **options)
        if settings.pretrained:
            weights = torchvision.models.get_model_weights(name).DEFAULT.get_state_dict()
            own = body.state_dict()
            fitting = {k: v for k, v in weights.items() if k in own and v.shape == own[k].shape}
            body.load_state_dict(fitting, strict=False)
    return LibraryClassifier(body, Normalise(), classes)


def _alexnet(
    convolutions: Sequence[tuple[int, int, int, bool]],
    dense: Sequence[int],
    size: int,
    classes: int,
) -> Classifier:
    """Each convolution is (channels, kernel, stride, pooled); `dense` has the hidden widths.

    Batch norm stands where AlexNet has local response normalisation.
    """
    layers: list[nn.Module] = []
    inputs, side = 3, size
    for outputs, kernel, stride, pooled in convolutions:
        layers += [nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2), nn.BatchNorm2d(outputs)]
        layers += [nn.ReLU(), nn.MaxPool2d(3, 2, 1)] if pooled else [nn.ReLU()]
        inputs, side = outputs, -(-side // (stride * (2 if pooled else 1)))
    # The pooling changes nothing at `size`, and lets other sizes through.
    layers.append(nn.Sequential(nn.AdaptiveAvgPool2d(side), nn.Flatten()))
    widths = inputs * side * side, *dense
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.ReLU(), nn.Dropout()]
    return Classifier(nn.Sequential(*layers, nn.Linear(widths[-1], classes)), Normalise(), classes)


def cloudnet(settings: NetworkSettings, tasks: Tasks) -> Classifier:
    """CloudNet (Zhang et al. 2018), read as five convolutions and two dense layers."""
    convolutions = [(96, 11, 4, True), (256, 5, 1, True), *[(384, 3, 1, False)] * 2]
    return _alexnet([*convolutions, (256, 3, 1, True)], [4096], settings.size, len(tasks.classes))


def clouda(settings: NetworkSettings, tasks: Tasks) -> Classifier:
    """CloudA (Wang et al. 2020), read as four pooled convolutions and three dense layers."""
    convolutions = [(32, 5, 2, True), (64, 5, 1, True), (128, 3, 1, True), (128, 3, 1, True)]
    return _alexnet(convolutions, [1024, 512], settings.size, len(tasks.classes))
