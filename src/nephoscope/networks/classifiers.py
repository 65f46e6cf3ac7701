"""Neural baselines that give a type only."""

import torchvision
from torch import Tensor, nn

from nephoscope.errors import NephoscopeError
from nephoscope.networks.base import Normalise, Outputs, SkyNetwork
from nephoscope.networks.encoders import fetching, normalise_for, timm_model
from nephoscope.networks.settings import NetworkSettings


class Classifier(SkyNetwork):
    """Wraps a module that takes normalised images to class logits."""

    def __init__(self, body: nn.Module, normalise: Normalise) -> None:
        super().__init__()
        self.body, self.normalise = body, normalise
        linear = [name for name, each in self.named_modules() if isinstance(each, nn.Linear)]
        self.type_layer = linear[-1] if linear else None
        convolutions = [each for each in body.modules() if isinstance(each, nn.Conv2d)]
        self.heat_layers = {f"convolution {n}": each for n, each in enumerate(convolutions, 1)}

    def forward(self, images: Tensor, segment: int | None = None) -> Outputs:
        return {"type": self.body(self.normalise(images))}


def timm_classifier(name: str, settings: NetworkSettings, classes: int) -> Classifier:
    body = timm_model(name, settings.pretrained, settings.size, num_classes=classes)
    return Classifier(body, normalise_for(body))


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
    return Classifier(body, Normalise())


def cloudnet(settings: NetworkSettings, classes: int) -> Classifier:
    """CloudNet (Zhang et al. 2018), read as an AlexNet of five convolutions and two dense layers.

    Batch norm stands where AlexNet has local response normalisation.
    """
    layers: list[nn.Module] = []
    for inputs, outputs, kernel, stride, pooled in [
        (3, 96, 11, 4, True),
        (96, 256, 5, 1, True),
        (256, 384, 3, 1, False),
        (384, 384, 3, 1, False),
        (384, 256, 3, 1, True),
    ]:
        layers += [nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2), nn.BatchNorm2d(outputs)]
        layers += [nn.ReLU(), nn.MaxPool2d(3, 2, 1)] if pooled else [nn.ReLU()]
    side = -(-settings.size // 32)
    dense = [nn.Linear(256 * side * side, 4096), nn.ReLU(), nn.Dropout(), nn.Linear(4096, classes)]
    return Classifier(nn.Sequential(*layers, nn.Flatten(), *dense), Normalise())
