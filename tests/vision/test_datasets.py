import gzip
import io
import pickle
import tarfile

import numpy as np
import pytest
import scipy.io
from PIL import Image

import sot
from sot.vision import datasets, ops

PIXELS = np.random.default_rng(0).integers(0, 256, (3, 32, 32, 3), np.uint8)


def encoded(array, format="png"):
    Image.fromarray(array).save(file := io.BytesIO(), format)
    return file.getvalue()


def archive(path, files):
    with tarfile.open(path, "w:gz") as tar:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return path


def idx(array):
    return bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">i4").tobytes() + array.tobytes()


@pytest.mark.parametrize("kind", [datasets.MNIST, datasets.FashionMNIST])
@pytest.mark.parametrize("pack", [gzip.compress, bytes])
def test_mnist_is_found_where_paddle_keeps_it(kind, pack, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(FileNotFoundError, match=r"downloads nothing.*t10k-images"):
        kind(mode="test")
    (folder := tmp_path / ".cache/paddle/dataset" / kind.NAME).mkdir(parents=True)
    (images := folder / "t10k-images-idx3-ubyte.gz").write_bytes(pack(idx(PIXELS[..., 0])))
    (labels := folder / "t10k-labels-idx1-ubyte.gz").write_bytes(pack(idx(np.uint8([7, 8, 9]))))
    image, label = kind(mode="test")[1]
    assert np.array_equal(image, PIXELS[1, ..., 0]) and image.mode == "L" and label.tolist() == [8]
    data = kind(images, labels, transform=np.negative, backend="cv2")
    np.testing.assert_array_equal(data[2][0], -PIXELS[2, ..., 0].astype("float32"), strict=True)
    assert len(data) == 3
    with pytest.raises(ValueError, match="not a whole IDX file of images"):
        kind(labels, images)


@pytest.mark.parametrize(
    ("kind", "key", "names"),
    [
        (datasets.Cifar10, b"labels", ["data_batch_2", "data_batch_1", "test_batch"]),
        (datasets.Cifar100, "fine_labels", ["train_b", "train_a", "test"]),
    ],
)
def test_cifar(kind, key, names, tmp_path):
    rows = PIXELS.transpose(0, 3, 1, 2).reshape(3, 1, -1)
    files = {
        f"batches/{name}": pickle.dumps({b"data": rows[number], key: [number]}, 2)
        for number, name in enumerate(names)
    }
    path = archive(tmp_path / "cifar.tar.gz", files | {f"batches/._{names[0]}": b"from a Mac"})
    assert [int(label) for _, label in kind(path)] == [1, 0]
    ((image, label),) = kind(path, "test")
    assert np.array_equal(image, PIXELS[2]) and label.dtype == np.int64
    with pytest.raises(ValueError, match="admitted"):
        kind(archive(path, {names[0]: pickle.dumps(print)}))


def test_flowers(tmp_path):
    files = {f"jpg/image_0000{n + 1}.jpg": encoded(each) for n, each in enumerate(PIXELS)}
    scipy.io.savemat(tmp_path / "labels.mat", {"labels": [[5, 6, 7]]})
    scipy.io.savemat(tmp_path / "sets.mat", {"tstid": [[3, 1]], "valid": [[2]]})
    paths = archive(tmp_path / "all.tgz", files), tmp_path / "labels.mat", tmp_path / "sets.mat"
    assert [label.tolist() for _, label in datasets.Flowers(*paths)] == [[7], [5]]
    assert np.array_equal(datasets.Flowers(*paths, "valid", backend="cv2")[0][0], PIXELS[1])


def test_voc(tmp_path):
    files = {
        "ImageSets/Segmentation/val.txt": b"\xef\xbb\xbfa\r\n",
        "JPEGImages/a.jpg": encoded(PIXELS[0]),
        "SegmentationClass/a.png": encoded(PIXELS[1, ..., 0]),
    }
    path = archive(tmp_path / "voc.tar", {f"VOCdevkit/VOC2012/{k}": v for k, v in files.items()})
    ((image, classes),) = datasets.VOC2012(path, "valid")
    assert np.array_equal(image, PIXELS[0]) and np.array_equal(classes, PIXELS[1, ..., 0])
    with pytest.raises(ValueError, match=r"no file named.*trainval"):
        datasets.VOC2012(path)


@pytest.mark.parametrize("backend", ["pil", "cv2"])
def test_folders_skip_what_tools_leave_behind(backend, tmp_path):
    wanted = "cats/deep/b.PNG", "dogs/a.png", "dogs/café 1.png"
    junk = ".ipynb_checkpoints/a.png", "__MACOSX/dogs/a.png", "dogs/._a.png", "dogs/notes.txt"
    for name, pixels in zip((*wanted, *junk), [*PIXELS, *PIXELS, PIXELS[0]], strict=True):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(encoded(pixels))
    sot.vision.set_image_backend(backend)
    try:
        assert sot.vision.get_image_backend() == backend
        data = datasets.DatasetFolder(tmp_path)
        assert (data.classes, data.targets) == (["cats", "dogs"], [0, 1, 1])
        assert np.array_equal([image for image, _ in data], PIXELS)
        assert list(datasets.ImageFolder(tmp_path, transform=np.sum)) == [[x.sum()] for x in PIXELS]
    finally:
        sot.vision.set_image_backend("pil")
    assert len(datasets.ImageFolder(tmp_path, is_valid_file=lambda path: "notes" in path)) == 1
    with pytest.raises(RuntimeError, match="has no sample"):
        datasets.DatasetFolder(tmp_path, extensions=[".gif"])


def test_one_file_is_read_as_an_image_or_a_tensor(tmp_path):
    (path := tmp_path / "a.jpg").write_bytes(encoded(PIXELS[0], "jpeg"))
    with sot.vision.image_load(path) as image:
        expected = np.asarray(image).transpose(2, 0, 1)
    assert np.array_equal(ops.decode_jpeg(ops.read_file(path)), expected)
    assert ops.decode_jpeg(ops.read_file(path), "gray").shape == [1, 32, 32]
    with pytest.raises(OSError, match="cannot read"):
        sot.vision.image_load(__file__, "cv2")
