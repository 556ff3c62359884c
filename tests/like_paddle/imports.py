"""A program that uses Paddle's inner paths, as its model repositories do. It runs on both."""

import paddle
import paddle._legacy_C_ops
import paddle.distributed.fleet.base.role_maker
import paddle.nn.layer.norm as norm
import paddle.version
from paddle.base.framework import EagerParamBase, in_dygraph_mode
from paddle.common_ops_import import LayerHelper, Variable, check_type, convert_dtype
from paddle.framework import ParamAttr, in_dynamic_or_pir_mode
from paddle.hapi.callbacks import EarlyStopping
from paddle.incubate.nn import FusedLinear
from paddle.io.dataloader.collate import default_collate_fn
from paddle.nn.clip import ClipGradByNorm
from paddle.nn.functional.pooling import avg_pool2d
from paddle.nn.layer.transformer import _convert_attention_mask
from paddle.optimizer.adam import Adam
from paddle.static import Program, data
from paddle.tensor.random import rand
from paddle.utils.cpp_extension import load
from paddle.utils.download import _get_unique_endpoints
from paddle.vision.transforms.transforms import Compose, _check_input

x, layer = rand([1, 1, 2, 2]), paddle.nn.BatchNorm2D(1)
assert paddle.__version__ == paddle.version.full_version and int(paddle.version.major) == 3
assert isinstance(paddle.__git_commit__, str) and paddle.paddle is paddle
assert in_dygraph_mode() and in_dynamic_or_pir_mode() and paddle.framework.use_pir_api()
assert not paddle.framework.in_pir_mode() and not hasattr(paddle, "fluid")
assert isinstance(x, Variable) and isinstance(x, paddle.static.Variable)
assert isinstance(layer, norm._BatchNormBase) and isinstance(layer.weight, EagerParamBase)
assert not isinstance(x, Program) and not isinstance(x.place, paddle.CUDAPlace)
assert x.dtype != paddle.bfloat16 and convert_dtype(x.dtype) == "float32"
assert paddle.framework._current_expected_place().is_cpu_place()
assert (ParamAttr, Adam, Compose) == (
    paddle.ParamAttr,
    paddle.optimizer.Adam,
    paddle.vision.Compose,
)
assert (ClipGradByNorm, EarlyStopping) == (paddle.nn.ClipGradByNorm, paddle.callbacks.EarlyStopping)
assert avg_pool2d(x, 2).shape == [1, 1, 1, 1] and paddle.nn.loss.L1Loss is paddle.nn.L1Loss
assert "ReLU" in vars(paddle.nn.layer.activation) and paddle.nn.layer.Sigmoid is paddle.nn.Sigmoid
assert default_collate_fn([1, 2]).tolist() == [1, 2] and _check_input(0.5, "hue") == [0.5, 1.5]
assert _convert_attention_mask(x > -1, x.dtype).sum() == 0
assert _get_unique_endpoints(["b:1", "a:2", "a:1"]) == {"a:1", "b:1"}
assert FusedLinear(2, 3).weight.shape == [2, 3] and callable(data) and callable(load)
assert len(paddle.static.cpu_places(2)) == 2 and LayerHelper("op", input=x).layer_type == "op"
assert EagerParamBase.from_tensor(tensor=x, trainable=False).stop_gradient
paddle.static.BuildStrategy().build_cinn_pass = False
check_type(x, "x", Variable, "op")
paddle.static.default_startup_program().random_seed = 1
paddle.framework.random._manual_program_seed(1)
with paddle.static.amp.fp16_guard(), paddle.static.name_scope("a"), paddle.static.device_guard():
    assert layer(x).shape == x.shape
assert isinstance(x, paddle.framework.core.eager.Tensor) and not isinstance(x, paddle.pir.Value)
search = paddle.incubate.optimizer.LBFGS(parameters=layer.parameters())
assert isinstance(search, paddle.optimizer.Optimizer) and callable(paddle.sparse.matmul)
edge = paddle.to_tensor([0])
assert paddle.incubate.graph_send_recv(x, edge, edge, pool_type="max").equal_all(x)
print("done")
