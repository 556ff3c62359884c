"""Classifies a photograph with pretrained ResNet-50 weights, then saves the model and serves it.

The weights are timm/resnet50.a1_in1k from Hugging Face (100 MB, Apache-2.0, by Ross Wightman),
which are downloaded once. Needs huggingface_hub and scikit-image.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from skimage import color, data, io, transform

import sot

REPOSITORY = "timm/resnet50.a1_in1k"
LABELS_REPOSITORY = "microsoft/resnet-50"  # its configuration names ImageNet's classes
SIDE, CROPPED_SHARE = 224, 0.95
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def pretrained_resnet50() -> sot.nn.Layer:
    """timm names its layers as sot does, but for the running statistics."""
    weights = sot.load(hf_hub_download(REPOSITORY, "model.safetensors"), return_numpy=True)
    state = {
        name.replace("running_mean", "_mean").replace("running_var", "_variance"): array
        for name, array in weights.items()
        if not name.endswith("num_batches_tracked")
    }
    state["fc.weight"] = state["fc.weight"].T  # a Linear layer stores [inputs, outputs]
    model = sot.vision.models.resnet50()
    missing, unexpected = model.set_state_dict(state)
    assert not missing and not unexpected
    return model.eval()


def as_batch(photograph: np.ndarray) -> np.ndarray:
    """The middle of the picture, normalised, with the shape [1, 3, 224, 224]."""
    rgb = color.gray2rgb(photograph) if photograph.ndim == 2 else photograph[..., :3]
    side = round(min(rgb.shape[:2]) * CROPPED_SHARE)
    top, left = ((size - side) // 2 for size in rgb.shape[:2])
    square = transform.resize(rgb[top : top + side, left : left + side], (SIDE, SIDE), order=3)
    return ((square - MEAN) / DEVIATION).transpose(2, 0, 1)[None].astype(np.float32)


def served(model: sot.nn.Layer, batch: np.ndarray) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        sot.jit.save(model, Path(folder, "resnet50"))
        predictor = sot.inference.create_predictor(sot.inference.Config(folder, "resnet50"))
    return predictor.run([batch])[0].numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photograph", nargs="?", help="by default scikit-image's chelsea, a cat")
    path = parser.parse_args().photograph
    batch = as_batch(io.imread(path) if path else data.chelsea())

    model = sot.jit.to_static(pretrained_resnet50())
    with sot.no_grad():
        logits = model(sot.to_tensor(batch))
    configuration = Path(hf_hub_download(LABELS_REPOSITORY, "config.json"))
    labels = json.loads(configuration.read_text())["id2label"]
    chances, classes = sot.topk(sot.nn.functional.softmax(logits)[0], 3)
    for chance, number in zip(chances.tolist(), classes.tolist(), strict=True):
        print(f"{chance:6.1%}  {labels[str(number)]}")
    is_same = np.array_equal(served(model, batch), logits.numpy())
    print(f"The saved model gives {'the same' if is_same else 'OTHER'} logits.")


if __name__ == "__main__":
    main()
