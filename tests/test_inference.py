"""The options that serving scripts set. `jit/saved/` tests the results."""

import numpy as np
import pytest

import sot
from sot import inference
from sot.inference import predictor as predictors

ROW = np.ones((1, 2), "float32")


@pytest.fixture
def config(tmp_path):
    sot.jit.save(sot.nn.Linear(2, 1), tmp_path / "inference", [sot.to_tensor(ROW)])
    return inference.Config(tmp_path)


def test_a_folder_with_one_model_names_it(config, tmp_path):
    assert config.prog_file() == str(tmp_path / "inference.json")
    other = inference.Config()
    other.set_prog_file(config.prog_file())
    other.set_params_file(config.params_file())
    assert inference.create_predictor(other).run([ROW])[0].shape == [1, 1]


def test_a_script_for_other_hardware_runs_on_the_cpu_with_a_warning(config, monkeypatch):
    monkeypatch.setattr(predictors, "is_compiled_with_onednn", lambda: False)
    with pytest.warns(UserWarning, match="runs on the CPU"):
        config.enable_use_gpu(500, 0, inference.Config.Precision.Half)
    config.enable_mkldnn()
    config.set_mkldnn_cache_capacity(10)
    config.delete_pass("fc_fuse_pass")
    with pytest.warns(UserWarning, match="oneDNN is not installed"):
        predictor = inference.create_predictor(config)
    assert predictor.run([ROW])[0].shape == [1, 1] and not config.use_gpu()


def test_an_optimisation_level_of_0_switches_fusion_off(config):
    assert config.ir_optim()
    config.set_optimization_level(0)
    assert not config.ir_optim()


def test_the_predictors_of_a_pool_have_their_own_handles(config):
    pool, shared = inference.PredictorPool(config, 2), sot.zeros([1, 2])
    first, second = pool.retrieve(0), pool.retrieve(1)
    handle = first.get_input_handle(first.get_input_names()[0])
    assert inference.get_num_bytes_of_data_type(handle.type()) == 4
    handle.share_external_data(shared)
    first.run()
    output = first.get_output_handle("fetch_name_0")
    assert (output.copy_to_cpu().tolist(), output.type()) == ([[0]], inference.DataType.FLOAT32)
    with pytest.raises(RuntimeError, match="no data yet"):
        second.run()
