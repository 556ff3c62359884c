"""Checks that `test_two_ranks.py` runs in one job. Each rank writes down how each check ended."""

import copy
import datetime
import functools
import itertools
import json
import os
import sys
import traceback
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import sot
import sot.distributed as dist
from sot import nn
from sot.distributed import fleet
from sot.distributed.buckets import Averaging
from sot.nn import functional as F
from sot.ops.tensor import collectives

RANK = dist.get_rank()
CHECKS = {}


def check(function):
    CHECKS[function.__name__] = function
    return function


def gathered(value):
    dist.all_gather_object(found := [], value)
    return found


@check
def the_cores_are_shared_out():
    assert (dist.get_world_size(), dist.is_initialized()) == (2, True)
    assert os.environ["PADDLE_TRAINER_ID"] == str(RANK)
    if hasattr(os, "sched_getaffinity"):
        first, second = gathered(os.sched_getaffinity(0))
        assert first.isdisjoint(second) or len(first | second) == 1
        assert len(first) == len(second)
    env = dist.ParallelEnv()
    assert gathered(env.current_endpoint) == env.trainer_endpoints


@check
def a_backward_pass_refuses_what_a_collective_has_overwritten():
    def reduced(x):
        dist.all_reduce(y := x.exp())
        return y

    def broadcast(x):
        dist.broadcast(y := x.exp(), 0)
        return y

    converted = (sot.jit.to_static(reduced, full_graph=mode) for mode in (False, True))
    for function in (reduced, broadcast, *converted):
        y = function(sot.to_tensor([float(RANK)], stop_gradient=False))
        assert y.inplace_version == 1
        with pytest.raises(RuntimeError, match="version"):
            y.backward()


@check
def reductions_match_numpy():
    random, op = np.random.default_rng(0), dist.ReduceOp
    references = {op.SUM: np.add, op.MAX: np.maximum, op.MIN: np.minimum, op.PROD: np.multiply}
    for dtype in ("bool", "uint8", "int32", "int64", "float16", "float32", "float64"):
        for shape in ((), (0,), (3, 2), (5000,)):
            both = (random.random((2, *shape)) * 9 * random.integers(2, size=shape)).astype(dtype)
            for code, ufunc in references.items():
                dist.all_reduce(x := sot.to_tensor(both[RANK]), code)
                np.testing.assert_array_equal(x.numpy(), ufunc(both[0], both[1]), strict=True)
    whole = sot.full([2, 3], RANK + 1.0)
    dist.all_reduce(whole[:, 1], op.AVG)
    assert whole.tolist() == [[RANK + 1, 1.5, RANK + 1]] * 2


@check
def tensors_reach_the_right_ranks():
    def own(number=0):
        return sot.full([2], 10 * RANK + number)

    def firsts(*tensors):
        return [int(each[0]) for each in tensors]

    dist.broadcast(x := own(), 1)
    dist.reduce(y := own(1), 0)
    dist.scatter(z := own(), [own(2), own(3)] if RANK else None, 1)
    dist.reduce_scatter(w := own(), [own(1), own(2)])
    assert firsts(x, y, z, w) == [[10, 12, 12, 12], [10, 11, 13, 14]][RANK]
    dist.all_gather(everyones := [], own())
    dist.all_gather(filled := [own(), own()], own(1))
    dist.gather(own(2), at_root := [], 1)
    dist.alltoall(swapped := [], [own(3), own(4)])
    assert firsts(*everyones, *filled) == [0, 10, 1, 11]
    assert firsts(*at_root, *swapped) == [[3, 13], [2, 12, 4, 14]][RANK]
    dist.all_gather(joined := sot.zeros([4]), own())
    dist.alltoall_single(uneven := sot.zeros([2 + 2 * RANK]), sot.arange(3.0) + 10 * RANK, [1, 2])
    assert (joined.tolist(), uneven.tolist()) == ([0, 0, 10, 10], [[0, 10], [1, 2, 11, 12]][RANK])


@check
def objects_reach_the_right_ranks():
    dist.broadcast_object_list(shared := [f"from {RANK}", {RANK}], 1)
    dist.scatter_object_list(own := [], None if RANK else ["a", "b"])
    assert (shared, own) == (["from 1", {1}], ["ab"[RANK]])
    letter = ["é" * 100_000] if RANK else [None]
    dist.send_object_list(letter, 0) if RANK else dist.recv_object_list(letter, 1)
    assert letter == ["é" * 100_000]
    assert fleet.util.all_reduce([RANK, 5], "max").tolist() == [1, 5]
    assert fleet.util.get_file_shard(list("abc")) == [["a", "b"], ["c"]][RANK]


@check
def operations_can_be_left_running():
    sent, got, total = sot.full([300_000], RANK), sot.empty([300_000]), sot.ones([300_000])
    tasks = dist.isend(sent, 1 - RANK), dist.irecv(got, 1 - RANK)
    dist.all_reduce(total, sync_op=False)
    assert all(task.wait() and task.is_completed() for task in tasks)
    dist.wait(total)
    assert (got.mean().item(), total.mean().item()) == (1 - RANK, 2)


@check
def a_group_leaves_the_others_out():
    second, both = dist.new_group([1]), dist.new_group()
    assert (dist.get_rank(second), dist.get_world_size(second)) == [(-1, -1), (0, 1)][RANK]
    x = sot.ones([1])
    assert (dist.all_reduce(x, group=second) is None) == (RANK == 0)
    dist.all_reduce(x, group=dist.get_group(both.id))
    assert x.item() == 2
    dist.destroy_process_group(both)
    with pytest.raises(ValueError, match="has been destroyed"):
        dist.barrier(both)


@check
def a_wait_can_time_out():
    hasty = dist.new_group(timeout=datetime.timedelta(milliseconds=20))
    if RANK == 0:
        task = dist.irecv(sot.zeros([1]), 1, hasty)
        with pytest.raises(TimeoutError, match="rank 0 has waited too long in recv"):
            task.wait()
    dist.barrier()
    if RANK == 1:
        dist.send(sot.ones([1]), 0, hasty, sync_op=False)
    dist.barrier()


@check
def a_tensor_that_is_too_large_for_its_receiver_is_named():
    for size in (100, 100_000):
        if dist.get_rank():
            dist.send(sot.ones([size]), 0)
        else:
            with pytest.raises(ValueError, match=rf"float32\[2\] cannot hold float32\[{size}\]"):
                dist.recv(sot.zeros([2]), 1)


@check
def ranks_that_disagree_are_told():
    with pytest.raises(ValueError, match=r"float32\[1\].*rank 1 calls all_reduce\(float32\[2\]"):
        dist.all_reduce(sot.ones([RANK + 1]))
    with pytest.raises(ValueError, match=r"rank 0 calls barrier\(\), and rank 1 calls broadcast"):
        dist.broadcast(sot.ones([1]), 0) if RANK else dist.barrier()
    with pytest.raises(ValueError, match="the ranks disagree"):
        sot.DataParallel(nn.Linear(2, 2 + RANK))
    if RANK:
        dist.send(sot.ones([2], "int32"), 0)
    else:
        with pytest.raises(ValueError, match=r"float32\[2\] cannot hold int32\[2\]"):
            dist.recv(sot.ones([2]), 1)


def network():
    sot.seed(RANK)  # the replicas start out different
    layers = nn.Conv2D(2, 4, 3), nn.BatchNorm2D(4), nn.ReLU(), nn.Flatten(), nn.Linear(36, 16)
    return nn.SyncBatchNorm.convert_sync_batchnorm(
        nn.Sequential(*layers, nn.Tanh(), nn.Linear(16, 3))
    )


def batches(count=3):
    random = np.random.default_rng(0)
    for _ in range(count):
        x, y = random.standard_normal((8, 2, 5, 5), np.float32), random.integers(3, size=8)
        yield (
            sot.to_tensor(x + np.arange(8, dtype=np.float32)[:, None, None, None]),
            sot.to_tensor(y),
        )


def stepper(model):
    clip = nn.ClipGradByGlobalNorm(1.0)
    optimizer = sot.optimizer.Momentum(0.1, parameters=model.parameters(), grad_clip=clip)

    def step(x, y):
        loss = F.cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss

    return step


def state_of(model):
    return np.concatenate([x.numpy().ravel() for x in model.state_dict().values()])


def trained(convert_model=lambda model: model, convert_step=lambda step: step):
    """With buckets of a few bytes, so that there are several."""
    model = sot.DataParallel(convert_model(network()), None, 1e-4, 1e-5)
    step = convert_step(stepper(model))
    for x, y in batches():
        step(x[RANK::2], y[RANK::2])
    first, second = gathered(state_of(model))
    assert first.tobytes() == second.tobytes()
    return first


def alone(model):
    """A copy of the first rank's model, with plain batch norms."""
    twin = nn.Sequential(
        *(nn.BatchNorm2D(4) if i == 1 else copy.deepcopy(x) for i, x in enumerate(model))
    )
    sot.distributed.parallel.sync_params_buffers(twin)
    return twin


@check
def replicas_match_one_process_with_the_joint_batch():
    step = stepper(single := alone(network()))
    before = state_of(single)
    for x, y in batches():
        step(x, y)
    assert np.abs(state_of(single) - before).max() > 0.05
    np.testing.assert_allclose(trained(), state_of(single), atol=2e-5)


@check
def converted_models_give_eagers_bits():
    expected = trained().tobytes()
    assert trained(sot.jit.to_static).tobytes() == expected
    assert trained(lambda model: sot.jit.to_static(model, full_graph=True)).tobytes() == expected


@check
def the_wrapper_itself_may_be_converted():
    for full_graph in (False, True):
        model = sot.jit.to_static(sot.DataParallel(inner := nn.Linear(1, 1)), full_graph=full_graph)
        for turn in (1, 2, 3):
            model(sot.full([1], 2.0 * RANK)).backward()
            assert inner.weight.grad.item() == turn


@check
def all_reduce_is_part_of_a_graph():
    def share(x):
        dist.all_reduce(total := x.sum())
        return x / total

    in_one_graph = (
        sot.symbolic_translate(share, strict=True),
        sot.jit.to_static(share, full_graph=True),
    )
    for function, size in itertools.product(in_one_graph, (1.0, 2.0)):
        assert function(sot.full([1], size + 2 * size * RANK)).item() == [0.25, 0.75][RANK]


@check
def a_whole_step_is_one_graph_and_may_be_so_on_one_rank_alone():
    expected, before = trained().tobytes(), sot.stats()["graph_runs"]
    strictly = functools.partial(sot.symbolic_translate, strict=True)
    assert trained(convert_step=strictly).tobytes() == expected
    assert sot.stats()["graph_runs"] == before + 3
    assert trained(convert_step=strictly if RANK else lambda step: step).tobytes() == expected


@check
def buckets_start_while_backward_goes_on():
    model, under_way = sot.DataParallel(network(), None, 1e-4, 1e-5), []
    x, y = next(batches())
    x.stop_gradient = False
    (inner := x * 1).register_hook(lambda _: under_way.append(len(collectives._under_way)))
    F.cross_entropy(model(inner), y).backward()
    assert under_way[0] > 2
    assert not collectives._under_way


@check
def a_model_that_is_converted_alone_sends_buckets_during_its_backward():
    start = Averaging.start_through
    for full_graph in (False, True):
        inner = sot.jit.to_static(network(), full_graph=full_graph)
        model, is_over = sot.DataParallel(inner, None, 1e-4, 1e-5), []

        def noting(self, last, run=None, first=inner[0].weight, is_over=is_over):
            is_over.append(run is None or first._node in run.gradients or first.grad is not None)
            start(self, last, run)

        x, y = next(batches())
        with mock.patch.object(Averaging, "start_through", noting):
            F.cross_entropy(model(x), y).backward()
        assert is_over.count(False) > 2, is_over


@check
def a_large_bucket_goes_in_pieces():
    model = sot.DataParallel(inner := nn.Linear(1500, 1500))
    model(sot.arange(1500.0) * RANK).sum().backward()
    assert (inner.weight.grad == sot.arange(1500.0)[:, None] / 2).all()


class Branches(nn.Layer):
    def __init__(self):
        super().__init__()
        self.parts = nn.LayerList([nn.Linear(1, 1, bias_attr=False) for _ in range(3)])

    def forward(self, x, which=0):
        return self.parts[which](sot.to_tensor([x])).sum()

    def gradients(self):
        return [None if p.grad is None else p.grad.item() for p in self.parameters()]


@check
def a_parameter_may_go_unused():
    model = sot.DataParallel(inner := Branches(), find_unused_parameters=True)
    model(4.0, which=RANK).backward()
    assert inner.gradients() == [2, 2, None]


@check
def gradients_add_up_under_no_sync():
    model = fleet.distributed_model(inner := Branches())
    with model.no_sync():
        model(1.0 + 2 * RANK).backward()
    assert inner.gradients()[0] == 1 + 2 * RANK
    first, second = model(10.0 * RANK), model(100.0 * RANK)
    first.backward()
    second.backward()
    assert inner.gradients()[0] == 57
    if RANK:
        inner(2.0).backward()  # not through the wrapper, and so this rank's own affair
    fleet.utils.hybrid_parallel_util.fused_allreduce_gradients(inner.parameters(), None)
    assert inner.gradients() == [58, None, None]


@check
def recomputed_parts_are_averaged_once_complete():
    class Twice(Branches):
        def forward(self, x):
            inner = super().forward
            return fleet.utils.recompute(inner, x) + inner(10 * x)

    sot.DataParallel(inner := Twice(), None, 1e-6, 1e-6)(2.0 * RANK).backward()
    assert inner.gradients() == [11, None, None]


@check
def sync_batch_norm_takes_uneven_batches_in_any_layout():
    x = sot.to_tensor(np.random.default_rng(0).normal(50, 1, (5, 3, 2)), stop_gradient=False)
    rows = slice(0, 1) if RANK else slice(1, 5)
    own = x[rows].detach()
    own.stop_gradient, weights = False, sot.arange(30.0, dtype="float64").reshape([5, 3, 2]).sin()
    plain = nn.BatchNorm1D(2, data_format="NLC").astype("float64")
    joint = nn.SyncBatchNorm.convert_sync_batchnorm(copy.deepcopy(plain))
    (plain(x) * weights).sum().backward()
    (joint(own) * weights[rows]).sum().backward()
    np.testing.assert_allclose(own.grad.numpy(), x.grad[rows].numpy(), rtol=1e-8)
    np.testing.assert_allclose(state_of(joint), state_of(plain), rtol=1e-10)


@check
def a_model_shares_out_its_data():
    points = sot.io.TensorDataset([sot.arange(4.0)[:, None], sot.ones([4, 1])])
    model = sot.Model(nn.Linear(1, 1, nn.initializer.Constant(0)))
    model.prepare(sot.optimizer.SGD(0.5, model.parameters()), nn.L1Loss())
    model.fit(points, batch_size=2, verbose=0)  # one step, on the mean of all four
    assert gathered(model.network.weight.item()) == [0.75, 0.75]


if __name__ == "__main__":
    fleet.init(is_collective=True)
    sot.set_flags({"FLAGS_sot_always_translate": True, "FLAGS_sot_native": "off"})
    outcomes = {}
    for name, function in CHECKS.items():
        try:
            function()
            assert not sot.stats()["internal_errors"]
            outcomes[name] = "passed"
        except BaseException:
            outcomes[name] = traceback.format_exc()
            break  # the ranks may be out of step
    Path(sys.argv[1], f"{RANK}.json").write_text(json.dumps(outcomes))
