"""Whole networks with random weights. Each entry makes the layer, and describes its inputs."""

import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.vision import models


def unit(inputs, outputs, size=3, stride=1, groups=1, dilation=1, activation=nn.Hardswish):
    padding = size // 2 * dilation
    return nn.Sequential(
        nn.Conv2D(inputs, outputs, size, stride, padding, dilation, groups, bias_attr=False),
        nn.BatchNorm2D(outputs),
        activation(),
    )


def separable(inputs, outputs, stride):
    return nn.Sequential(unit(inputs, inputs, 3, stride, inputs), unit(inputs, outputs, 1))


def encoder(width, activation, normalize_before):
    layer = nn.TransformerEncoderLayer(
        width, 4, 2 * width, activation=activation, normalize_before=normalize_before
    )
    return nn.TransformerEncoder(layer, 2)


class TextDetector(nn.Layer):
    """A feature pyramid under a head that gives each pixel's chance of being text."""

    def __init__(self):
        super().__init__()
        self.stem = unit(3, 8, stride=2)
        self.stages = nn.LayerList([separable(8 << i, 16 << i, 2) for i in range(3)])
        self.sides = nn.LayerList([nn.Conv2D(16 << i, 16, 1) for i in range(3)])
        self.head = nn.Sequential(
            unit(48, 8, activation=nn.ReLU),
            nn.Conv2DTranspose(8, 8, 2, 2),
            nn.BatchNorm2D(8),
            nn.ReLU(),
            nn.Conv2DTranspose(8, 1, 2, 2),
        )

    def forward(self, x):
        x, levels = self.stem(x), []
        for stage, side in zip(self.stages, self.sides):  # noqa: B905 (Paddle's zip has no strict)
            x = stage(x)
            levels.append(side(x))
        for i in (1, 0):
            levels[i] = levels[i] + F.upsample(levels[i + 1], scale_factor=2, align_mode=1)
        merged = [F.upsample(level, scale_factor=2**i) for i, level in enumerate(levels)]
        return {"maps": F.sigmoid(self.head(paddle.concat(merged, 1)))}


class TextRecogniser(nn.Layer):
    """Reads the columns of a line's image with an LSTM, or else with attention."""

    def __init__(self, is_recurrent):
        super().__init__()
        self.features = nn.Sequential(
            unit(3, 16, stride=2), separable(16, 32, (2, 1)), nn.AvgPool2D([8, 2])
        )
        self.is_recurrent = is_recurrent
        self.neck = nn.LSTM(32, 16, 2, "bidirect") if is_recurrent else encoder(32, "swish", True)
        self.classes = nn.Linear(32, 37)

    def forward(self, x):
        columns = self.neck(self.features(x).squeeze(2).transpose([0, 2, 1]))
        return F.softmax(self.classes(columns[0] if self.is_recurrent else columns), 2)


class UNet(nn.Layer):
    def __init__(self):
        super().__init__()
        self.down = nn.LayerList([unit(3, 8), unit(8, 16), unit(16, 16)])
        self.up = nn.LayerList([unit(32, 8), unit(16, 4)])

    def forward(self, x):
        skips = [self.down[0](x)]
        for layer in self.down[1:]:
            skips.append(layer(F.max_pool2d(skips[-1], 2)))
        x = skips.pop()
        for layer in self.up:
            skip = skips.pop()
            x = F.interpolate(x, paddle.shape(skip)[2:], mode="bilinear")
            x = layer(paddle.concat([x, skip], 1))
        return x


class DeepLab(nn.Layer):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(unit(3, 8, stride=2), separable(8, 16, 2))
        self.dilated = nn.LayerList([unit(16, 8, dilation=gap) for gap in (1, 3, 6)])
        self.whole = nn.Sequential(nn.AdaptiveAvgPool2D(1), unit(16, 8, 1))
        self.classes = nn.Sequential(nn.Dropout2D(), nn.Conv2D(32, 5, 1))

    def forward(self, x):
        y = self.features(x)
        whole = F.interpolate(self.whole(y), y.shape[2:], mode="bilinear", align_corners=True)
        scores = self.classes(paddle.concat([*(layer(y) for layer in self.dilated), whole], 1))
        return [F.interpolate(scores, x.shape[2:], mode="bilinear")]


class Bert(nn.Layer):
    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(5, 32, padding_idx=0), nn.Embedding(64, 32)
        self.norm, self.pooler = nn.LayerNorm(32), nn.Linear(32, 32)
        self.encoder = encoder(32, "gelu", False)

    def forward(self, ids):
        places = paddle.cumsum(paddle.ones_like(ids), -1) - 1
        mask = ((ids == 0).astype("float32") * -1e4).unsqueeze([1, 2])
        states = self.encoder(self.norm(self.words(ids) + self.places(places)), mask)
        return states, paddle.tanh(self.pooler(states[:, 0]))


class VisionTransformer(nn.Layer):
    def __init__(self):
        super().__init__()
        self.patches, self.encoder = nn.Conv2D(3, 32, 8, 8), encoder(32, "gelu", True)
        self.token = self.create_parameter([1, 1, 32])
        self.places = self.create_parameter([1, 17, 32])
        self.classes = nn.Linear(32, 10)

    def forward(self, x):
        token = self.token.expand([x.shape[0], -1, -1])
        tokens = paddle.concat([token, self.patches(x).flatten(2).transpose([0, 2, 1])], 1)
        return self.classes(self.encoder(tokens + self.places)[:, 0])


def alexnet():
    """Its own first weights are so small that the image would hardly show in the result."""
    model = models.alexnet(num_classes=10)
    for parameter in model.parameters():
        parameter.set_value(parameter * (2.5 if parameter.ndim > 1 else 1))
    return model


def image(height, width):
    return [("float32", ["n", 3, height, width])]


def of_the_zoo(name, side="h", **options):
    return lambda: getattr(models, name)(num_classes=10, **options), image(side, side)


ARCHITECTURES = {
    "lenet": (models.LeNet, [("float32", ["n", 1, 28, 28])]),
    "alexnet": (alexnet, image(224, 224)),
    "resnet18": of_the_zoo("resnet18"),
    "resnext50": of_the_zoo("resnext50_32x4d"),
    "vgg11": (lambda: models.vgg11(batch_norm=True, num_classes=0), image("h", "w")),
    "mobilenet_v1": of_the_zoo("mobilenet_v1", scale=0.25),
    "mobilenet_v2": of_the_zoo("mobilenet_v2", scale=0.5),
    "mobilenet_v3": of_the_zoo("mobilenet_v3_small"),
    "shufflenet_v2": of_the_zoo("shufflenet_v2_swish", 64),
    "squeezenet": of_the_zoo("squeezenet1_1"),
    "densenet121": of_the_zoo("densenet121"),
    "googlenet": of_the_zoo("googlenet", 224),
    "inception_v3": of_the_zoo("inception_v3", 96),
    "text_detector": (TextDetector, image("h", "w")),
    "recurrent_text_recogniser": (lambda: TextRecogniser(True), image(32, "w")),
    "attending_text_recogniser": (lambda: TextRecogniser(False), image(32, "w")),
    "unet": (UNet, image("h", "w")),
    "deeplab": (DeepLab, image("h", "w")),
    "bert": (Bert, [("int64", ["n", "t"])]),
    "vision_transformer": (VisionTransformer, image(32, 32)),
}
