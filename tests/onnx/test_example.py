from tests.examples.test_deployment import accuracy_of


def test_the_example_reads_digits_in_onnx_runtime(capsys):
    assert accuracy_of("train_for_onnx.py", capsys) > 90
