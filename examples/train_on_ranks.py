"""Trains the CNN of `train_digits.py` on as many ranks as it is started with, and can resume.

    python -m sot.distributed.launch --nproc_per_node 2 examples/train_on_ranks.py

Needs scikit-learn and tqdm, and for several ranks `sot-jit[mpi]`.
"""

import argparse
from pathlib import Path

from train_digits import Net, load

import sot as paddle
import sot.distributed as dist
from sot import nn

JOINT_BATCH = 32


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--checkpoint", type=Path, help="written after each epoch, and resumed")
    options = parser.parse_args()

    dist.init_parallel_env()
    is_first, ranks = dist.get_rank() == 0, dist.get_world_size()
    paddle.seed(dist.get_rank())  # each rank drops out its own units
    model = paddle.DataParallel(nn.SyncBatchNorm.convert_sync_batchnorm(Net()))
    schedule = paddle.optimizer.lr.ExponentialDecay(0.005, gamma=0.7)
    clip = nn.ClipGradByGlobalNorm(5.0)
    optimizer = paddle.optimizer.Adam(schedule, parameters=model.parameters(), grad_clip=clip)
    if options.checkpoint and options.checkpoint.exists():
        saved = paddle.load(options.checkpoint)
        model.set_state_dict(saved["model"])
        optimizer.set_state_dict(saved["optimizer"])  # with the schedule, which counts the epochs

    @paddle.jit.to_static
    def train_step(images, labels):
        loss = nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        return loss.detach()

    training, held_out = load()
    batch_size = max(JOINT_BATCH // ranks, 1)
    sampler = paddle.io.DistributedBatchSampler(training, batch_size, shuffle=True, drop_last=True)
    loader = paddle.io.DataLoader(training, batch_sampler=sampler)
    for epoch in range(schedule.last_epoch, options.epochs):
        sampler.set_epoch(epoch)
        loss = sum(train_step(images, labels) for images, labels in loader) / len(loader)
        dist.all_reduce(loss, dist.ReduceOp.AVG)
        schedule.step()
        if is_first:
            print(f"epoch {epoch + 1} on {ranks} ranks: loss {loss.item():.4f}")
        if is_first and options.checkpoint:
            state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
            paddle.save(state, options.checkpoint)

    if is_first:
        model.eval()
        scores = model(paddle.to_tensor(held_out.images))
        accuracy = paddle.metric.accuracy(scores, paddle.to_tensor(held_out.labels))
        print(f"held-out accuracy {accuracy.item():.1%}")


if __name__ == "__main__":
    main()
