"""Trains a reader of digits, exports it to ONNX, and runs that in ONNX Runtime.

Needs scikit-learn, onnx and onnxruntime.
"""

import tempfile

import numpy as np
import onnxruntime
from sklearn.datasets import load_digits

import sot
from sot import nn

TRAINED_ON = 1400  # the later images are held out


def train(images, labels):
    sot.seed(0)
    features = nn.Conv2D(1, 16, 3, padding=1), nn.BatchNorm2D(16), nn.ReLU(), nn.MaxPool2D(2)
    model = nn.Sequential(*features, nn.Flatten(), nn.Dropout(0.2), nn.Linear(16 * 4 * 4, 10))
    optimizer = sot.optimizer.Adam(0.02, parameters=model.parameters())
    for _ in range(80):
        nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()
        optimizer.clear_grad()
    return model.eval()


def main():
    images, labels = load_digits(return_X_y=True)
    images = images.reshape(-1, 1, 8, 8).astype("float32") / 16
    model = train(sot.to_tensor(images[:TRAINED_ON]), sot.to_tensor(labels[:TRAINED_ON]))
    with tempfile.TemporaryDirectory() as folder:
        spec = sot.static.InputSpec([None, 1, 8, 8], name="images")
        sot.onnx.export(model, f"{folder}/digits", [spec])
        session = onnxruntime.InferenceSession(f"{folder}/digits.onnx")
    (scores,) = session.run(None, {"images": images[TRAINED_ON:]})
    accuracy = (scores.argmax(1) == labels[TRAINED_ON:]).mean()
    gap = np.abs(scores - model(sot.to_tensor(images[TRAINED_ON:])).numpy()).max()
    print(f"accuracy {accuracy:.1%} in ONNX Runtime, whose scores are within {gap:.0e} of ours")


if __name__ == "__main__":
    main()
