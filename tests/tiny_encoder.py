"""A timm model of a few thousand weights, so that whole runs are quick and their files small."""

from timm.models import build_model_with_cfg, register_model
from timm.models.resnet import BasicBlock, ResNet

NAME = "tiny_encoder"


@register_model
def tiny_encoder(pretrained=False, **options):
    shape = {"layers": (1, 1, 1, 1), "channels": (8,) * 4, "stem_type": "deep", "stem_width": 4}
    options["pretrained_cfg"] = {"first_conv": "conv1.0", "classifier": "fc"}
    return build_model_with_cfg(ResNet, NAME, pretrained, block=BasicBlock, **shape, **options)
