"""Networks as a user might write them."""

from torch import nn


class Plain(nn.Sequential):
    def __init__(self, n, width=4):
        pooled = nn.AdaptiveAvgPool2d(1), nn.Flatten()
        super().__init__(nn.Conv2d(3, width, 3), nn.ReLU(), *pooled, nn.Linear(width, n))


class Both(nn.Module):
    def __init__(self, num_classes, readings):
        super().__init__()
        self.encoder, self.masks = nn.Conv2d(3, 8, 1), nn.Conv2d(8, 3, 1)
        self.types, self.readings = nn.Linear(8, num_classes), readings

    def forward(self, images, weather):
        assert weather.shape[1] == self.readings
        maps = self.encoder(images).relu()
        logits = self.types(maps.mean((2, 3))) * (1 + weather.nan_to_num().sum(1, True) / 1000)
        return {"type": logits, "mask": self.masks(maps), "features": maps}


class Viewing(nn.Module):
    def __init__(self, size, n_classes=1000):
        super().__init__()
        self.maps, self.head = nn.Conv2d(3, 2, 4, 4), nn.Linear(2 * (size // 4) ** 2, n_classes)

    def forward(self, images):
        return self.head(self.maps(images).view(images.size(0), -1))


class MasksOnly(nn.Conv2d):
    def __init__(self):
        super().__init__(3, 3, 1)


class FixedHead(Plain):
    def __init__(self):
        super().__init__(1000)
