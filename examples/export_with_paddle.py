"""Made `exported_by_paddle/`: trains a small reader of digits with the real Paddle, and exports it.

Needs paddlepaddle and scikit-learn, and not sot.
"""

from pathlib import Path

import paddle
from paddle import nn
from sklearn.datasets import load_digits

TRAINED_ON = 1400  # the later images are left for `serve_paddle_model.py`

paddle.seed(0)
images, labels = (paddle.to_tensor(part[:TRAINED_ON]) for part in load_digits(return_X_y=True))
images = images.reshape([-1, 1, 8, 8]).astype("float32") / 16
features = nn.Conv2D(1, 12, 3, padding=1), nn.BatchNorm2D(12), nn.Hardswish(), nn.MaxPool2D(2)
model = nn.Sequential(*features, nn.Flatten(), nn.Linear(12 * 4 * 4, 10))
optimizer = paddle.optimizer.Adam(0.02, parameters=model.parameters())
for _ in range(80):
    nn.functional.cross_entropy(model(images), labels).backward()
    optimizer.step()
    optimizer.clear_grad()
prefix = Path(__file__).with_name("exported_by_paddle") / "inference"
paddle.jit.save(model, str(prefix), [paddle.static.InputSpec([None, 1, 8, 8], name="images")])
