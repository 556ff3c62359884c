"""Without `mpiexec`, distributed code runs as one rank, and never imports MPI."""

import copy
import subprocess
import sys

import numpy as np
import pytest

import sot
import sot.distributed as dist
from sot import nn
from sot.distributed import fleet
from sot.io import DistributedBatchSampler


def test_it_needs_no_mpi():
    program = (
        "import sys; sys.modules['mpi4py'] = None; import sot; d = sot.distributed;"
        "d.init_parallel_env(); d.all_reduce(sot.ones([2])); d.barrier(d.new_group());"
        "print(d.get_rank(), d.get_world_size(), d.is_initialized(), d.ParallelEnv().nranks)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "0 1 False 1\n"


def test_collectives_give_back_what_they_are_given():
    x, gathered, objects = sot.to_tensor([1.0, 2.0]), [], []
    dist.all_reduce(x, dist.ReduceOp.AVG)
    dist.broadcast(x, 0)
    dist.all_gather(gathered, x)
    dist.all_gather_object(objects, {"a": 1})
    assert [each.tolist() for each in (x, *gathered)] == [[1, 2], [1, 2]]
    assert objects == [{"a": 1}]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: dist.all_reduce([1]), TypeError, "needs a Tensor, not list"),
        (lambda: dist.all_reduce(sot.ones([1], "int32"), 4), TypeError, "average needs floats"),
        (lambda: dist.broadcast(sot.ones([1]), 1), ValueError, r"no rank 1 among \[0\]"),
        (lambda: dist.send(sot.ones([1]), 0), ValueError, "its own peer"),
        (lambda: dist.scatter(sot.ones([1]), [sot.ones([2])]), ValueError, "cannot hold"),
        (lambda: dist.new_group([0, 1]), ValueError, "distinct ranks from 0 to 0"),
        (lambda: dist.new_group(backend="nccl"), ValueError, "other devices"),
        (lambda: dist.barrier("world"), TypeError, "new_group"),
        (lambda: sot.DataParallel(len), TypeError, "needs a Layer"),
        (lambda: DistributedBatchSampler([0], 1, 2, 2), ValueError, "no rank 2"),
        (lambda: setattr(fleet.DistributedStrategy(), "dgc", True), NotImplementedError, "dgc"),
        (lambda: setattr(fleet.DistributedStrategy(), "ampp", True), AttributeError, "ampp"),
    ],
)
def test_bad_calls_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_ast_mode_refuses_a_collective_that_it_would_run_only_once():
    def waits(x):
        dist.barrier()
        return x

    with pytest.raises(Exception, match="it talks to other ranks"):
        sot.jit.to_static(waits, full_graph=True)(sot.ones([1]))


def test_a_wrapped_model_can_be_saved(tmp_path):
    model, x = sot.DataParallel(nn.Linear(3, 2)), sot.ones([1, 3])
    sot.jit.save(model, tmp_path / "model", [sot.static.InputSpec([None, 3])])
    assert sot.jit.load(tmp_path / "model")(x).tolist() == model(x).tolist()


def test_fleet_refuses_to_split_a_model():
    strategy = fleet.DistributedStrategy()
    strategy.hybrid_configs = {"mp_degree": 2}
    with pytest.raises(NotImplementedError, match="mp_degree"):
        fleet.init(is_collective=True, strategy=strategy)


def test_a_wrapped_model_keeps_its_results_and_its_checkpoint_keys():
    model = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm(4, act="relu"))
    wrapped = sot.DataParallel(nn.SyncBatchNorm.convert_sync_batchnorm(copy.deepcopy(model)))
    assert isinstance(wrapped._layers[1], nn.SyncBatchNorm)
    assert list(wrapped.state_dict()) == list(model.state_dict())
    x = sot.randn([5, 3])
    assert wrapped(x).tolist() == model(x).tolist()


def test_the_sampler_deals_as_paddles_does():
    def dealt(*args, **options):
        return [list(DistributedBatchSampler(range(11), 4, 2, k, **options)) for k in range(2)]

    assert dealt() == [[[0, 1, 2, 3], [8, 9]], [[4, 5, 6, 7], [10, 0]]]
    assert dealt(shuffle=True) == [[[6, 0, 4, 10], [9, 3]], [[2, 8, 1, 7], [0, 5]]]


@pytest.mark.parametrize("seed", range(20))
def test_the_samplers_of_a_job_cover_the_data_in_equal_shares(seed):
    size, batch, ranks = np.random.default_rng(seed).integers(1, [40, 7, 5]).tolist()
    drop_last = seed % 2 == 1
    samplers = [
        DistributedBatchSampler(range(size), batch, ranks, rank, True, drop_last)
        for rank in range(ranks)
    ]
    shares = [list(each) for each in samplers]
    assert len({tuple(map(len, share)) for share in shares}) == 1
    assert (len(shares[0]), samplers[0].epoch) == (len(samplers[0]), 1)
    assert drop_last or {i for share in shares for part in share for i in part} == set(range(size))


@pytest.mark.parametrize("needs_gradient", [False, True])
def test_recompute_gives_the_same_gradients_and_draws(needs_gradient):
    block = nn.Sequential(nn.Linear(3, 8), nn.Dropout(0.5), nn.Linear(8, 2))

    def outcome(run):
        sot.seed(1)
        x = sot.randn([4, 3])
        x.stop_gradient = not needs_gradient
        run(lambda x, scale: block(x) * scale, x, scale=2.0).square().sum().backward()
        found = [each.grad.tolist() for each in (*block.parameters(), *[x] * needs_gradient)]
        block.clear_gradients()
        return found, sot.rand([2]).tolist()

    assert outcome(fleet.utils.recompute) == outcome(lambda f, x, scale: f(x, scale))


@pytest.mark.parametrize("option", [{"backend": "nccl"}, {"start_method": "fork"}])
def test_spawn_refuses_what_it_cannot_honour(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        sot.distributed.spawn(print, **option)
