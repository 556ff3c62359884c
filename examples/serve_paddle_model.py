"""Serves a reader of digits that Paddle 3.3 trained and exported, without Paddle or its source.

Needs scikit-learn, for the images.
"""

from pathlib import Path

from sklearn.datasets import load_digits

from sot import inference

FOLDER = Path(__file__).with_name("exported_by_paddle")
TRAINED_ON = 1400


def main():
    images, labels = (part[TRAINED_ON:] for part in load_digits(return_X_y=True))
    config = inference.Config(FOLDER / "inference.json", FOLDER / "inference.pdiparams")
    predictor = inference.create_predictor(config)
    pixels = images.reshape(-1, 1, 8, 8).astype("float32") / 16
    predictor.get_input_handle("images").copy_from_cpu(pixels)
    predictor.run()
    scores = predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()
    print(f"accuracy {(scores.argmax(1) == labels).mean():.1%} on {len(labels)} unseen images")


if __name__ == "__main__":
    main()
