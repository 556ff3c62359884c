"""Where Paddle keeps things that `sot` keeps elsewhere, or does not have."""

from __future__ import annotations

from .._unavailable import NEEDS_GPU

# Paddle defines a package's names in modules such as `nn.layer.conv`, and programs import them from
# there. Each of these modules has all the public names of ours.
_PARTS = {
    "sot.amp": "amp.grad_scaler",
    "sot.autograd": "autograd.py_layer",
    "sot.distribution": """distribution.categorical distribution.distribution distribution.kl
        distribution.normal distribution.uniform""",
    "sot.geometric": "geometric.math geometric.message_passing geometric.reindex",
    "sot.io": """io.reader io.dataloader io.dataloader.batch_sampler io.dataloader.collate
        io.dataloader.dataset io.dataloader.sampler io.dataloader.worker""",
    "sot.metric": "metric.metrics",
    "sot.nn": """nn.clip nn.loss nn.layer nn.layer.activation nn.layer.common nn.layer.container
        nn.layer.conv nn.layer.distance nn.layer.layers nn.layer.loss nn.layer.norm
        nn.layer.pooling nn.layer.rnn nn.layer.transformer nn.layer.vision nn.decode""",
    "sot.nn.functional": """nn.functional.activation nn.functional.common nn.functional.conv
        nn.functional.input nn.functional.loss nn.functional.norm nn.functional.pooling
        nn.functional.vision""",
    "sot.optimizer": """optimizer.adam optimizer.adamw optimizer.momentum optimizer.optimizer
        optimizer.sgd optimizer.adadelta optimizer.adagrad optimizer.adamax optimizer.asgd
        optimizer.lamb optimizer.lbfgs optimizer.nadam optimizer.radam optimizer.rmsprop
        optimizer.rprop""",
    "sot.tensor": """tensor.attribute tensor.creation tensor.linalg tensor.logic tensor.manipulation
        tensor.math tensor.random tensor.search tensor.stat""",
    "sot.utils": "utils.lazy_import utils.layers_utils",
    "sot.vision.datasets": "vision.datasets.cifar vision.datasets.folder vision.datasets.mnist",
    "sot.vision.transforms": "vision.transforms.transforms",
}

_INTERNALS = "sot._alias.internals"
_INCUBATING = "sot._alias.incubating"
_OPERATORS = "sot._alias.operators"
_MODES = "in_dygraph_mode in_dynamic_or_pir_mode in_pir_mode use_pir_api"
_CHECKS = "check_dtype check_type check_variable_and_dtype convert_dtype"
_FRAMEWORK = {
    "sot": """CPUPlace CUDAPinnedPlace CUDAPlace ParamAttr get_default_dtype in_dynamic_mode load
        no_grad save set_default_dtype""",
    "sot.base": "core",
    _INTERNALS: f"""{_MODES} EagerParamBase LayerHelper Variable _current_expected_place
        _no_check_dy2st_diff _stride_in_no_check_dy2st_diff""",
}

# For each of Paddle's modules: ours that have some of its names, and which. "*" is all public ones.
_SINGLE = {
    "_C_ops": {_OPERATORS: "argsort multiclass_nms3"},
    "_legacy_C_ops": {"sot._alias.legacy_operators": "argsort matrix_nms multiclass_nms3"},
    "base": {"sot": "CUDAPinnedPlace CUDAPlace get_flags set_flags", _INTERNALS: "in_dygraph_mode"},
    "base.core": {
        "sot": "CUDAPinnedPlace CUDAPlace",
        "sot.device": "*",
        _INTERNALS: "_set_prim_all_enabled set_prim_eager_enabled",
    },
    "base.core.eager": {"sot": "Tensor"},
    "base.data_feeder": {_INTERNALS: _CHECKS},
    "base.framework": _FRAMEWORK,
    "base.layer_helper": {_INTERNALS: "LayerHelper"},
    "common_ops_import": {_INTERNALS: f"{_CHECKS} LayerHelper Variable in_dygraph_mode"},
    "framework": _FRAMEWORK,
    "framework.io": {"sot": "load save", _INTERNALS: "EagerParamBase"},
    "framework.random": {"sot": "seed", _INTERNALS: "_manual_program_seed"},
    "hapi.callbacks": {"sot.callbacks": "*"},
    "hapi.dynamic_flops": {"sot.hapi": "flops"},
    "hapi.model_summary": {"sot.hapi": "summary"},
    "incubate": {
        "sot.geometric": "segment_max segment_mean segment_min segment_sum",
        _INCUBATING: "graph_send_recv",
    },
    "incubate.autograd": {_INCUBATING: "jvp vjp"},
    "incubate.nn": {_INTERNALS: "FusedLinear"},
    "incubate.optimizer": {"sot.optimizer": "LBFGS"},
    "nn.clip": {"sot.nn.clipping": "ClipGradBase"},
    "nn.decode": {"sot.nn.beam_search": "Decoder"},
    "nn.layer.conv": {"sot.nn.layers.convolution": "_ConvNd"},
    "nn.layer.norm": {"sot.nn.layers.norms": "_BatchNormBase _InstanceNormBase"},
    "nn.layer.rnn": {"sot.nn.layers.recurrent": "RNNBase"},
    "nn.layer.transformer": {"sot.nn.layers.transformer": "_convert_attention_mask"},
    "reader": {_INCUBATING: "buffered"},
    "static": {
        "sot": "create_parameter",
        _INTERNALS: """Variable cpu_places default_main_program default_startup_program
            device_guard name_scope""",
    },
    "static.amp": {_INTERNALS: "fp16_guard"},
    "utils.download": {_INTERNALS: "_get_unique_endpoints"},
    "vision": dict.fromkeys(
        ["sot.vision.datasets", "sot.vision.models", "sot.vision.transforms"], "*"
    ),
    "vision.transforms.transforms": {"sot.vision.transforms.colours": "_check_input"},
}

# By what the error says of them: the names that can be imported and not called.
_UNAVAILABLE = {
    "is no dtype of sot's tensors": {"": "bfloat16 float8_e4m3fn float8_e5m2"},
    "is for sparse tensors, which sot lacks; use dense ones, or paddle.geometric for graphs": {
        "sparse": """abs add addmm asin asinh atan atanh cast coalesce deg2rad divide expm1
            is_same_shape isnan log1p mask_as masked_matmul matmul multiply mv neg pca_lowrank pow
            rad2deg reshape sin sinh slice sparse_coo_tensor sparse_csr_tensor sqrt square subtract
            sum tan tanh transpose""",
        "sparse.nn": """BatchNorm Conv2D Conv3D LeakyReLU MaxPool3D ReLU ReLU6 Softmax SubmConv2D
            SubmConv3D SyncBatchNorm""",
    },
    NEEDS_GPU: {
        "static": """IpuCompiledProgram IpuStrategy cuda_places ipu_shard_guard set_ipu_shard
            xpu_places""",
    },
    "is part of building a static program by hand; write a Layer, and convert it with to_static": {
        "static": """CompiledProgram ExponentialMovingAverage Print Program Scope
            WeightNormParamAttr append_backward auc create_global_var data global_scope gradients
            load load_program_state load_vars normalize_program program_guard py_func save
            save_inference_model scope_guard set_program_state""",
        "static.amp": "AutoMixedPrecisionLists CustomOpLists decorate",
        "static.nn": "batch_norm conv2d embedding fc layer_norm sequence_pool sparse_embedding",
        "pir": "Program Value",
        "pir_utils": "OldIrGuard",
    },
    "builds operators in C++ against Paddle's headers; write the operator as a PyLayer": {
        "utils.cpp_extension": "BuildExtension CUDAExtension CppExtension load setup",
    },
    "is part of training with parameter servers, and sot trains only by data parallelism": {
        "base": "DatasetFactory",
        "distributed": "InMemoryDataset QueueDataset ShowClickEntry",
        "distributed.fleet": """MultiSlotDataGenerator MultiSlotStringDataGenerator init_server
            load_model run_server""",
        "distributed.rpc": "init_rpc rpc_async rpc_sync shutdown",
        "distributed.fleet.base.role_maker": "PaddleCloudRoleMaker UserDefinedRoleMaker",
        "distributed.fleet.data_generator": "MultiSlotDataGenerator",
        "distributed.fleet.dataset": "TreeIndex",
    },
    "is experimental in Paddle, and sot does not have it": {
        "incubate": "LookAhead ModelAverage softmax_mask_fuse_upper_triangle",
        "incubate.asp": "decorate prune_model",
    },
}

# These need no more names, but an error that explains a missing one.
_COMPLETE = "linalg nn.initializer optimizer.lr vision.models vision.ops"


def _borrowed() -> dict[str, dict[str, str]]:
    found = {f"paddle.{path}": dict(sources) for path, sources in _SINGLE.items()}
    for source, paths in _PARTS.items():
        for path in paths.split():
            found.setdefault(f"paddle.{path}", {})[source] = "*"
    return found


def _with_parents(paths: list[str]) -> frozenset[str]:
    split = [path.split(".") for path in paths]
    return frozenset(".".join(words[: end + 1]) for words in split for end in range(len(words)))


BORROWED = _borrowed()
UNAVAILABLE = {
    ".".join(filter(None, ["paddle", path, name])): reason
    for reason, modules in _UNAVAILABLE.items()
    for path, names in modules.items()
    for name in names.split()
}
PATHS = _with_parents(
    [
        *BORROWED,
        *(name.rpartition(".")[0] for name in UNAVAILABLE),
        *(f"paddle.{path}" for path in _COMPLETE.split()),
    ]
)
