"""Train the finder and the decoder together, from nothing, on a stream of new examples.

Each new batch is encoded once and kept for a while, and kept ones are learnt from again, since encoding costs
more than learning. A run goes on from the checkpoint in OUT.
It takes a quarter of an hour on one H200, and about 18 hours on two cores.
Run: python -m cutout.train STOCK OUT
"""

import argparse
import copy
import os
import time
from functools import partial
from pathlib import Path

import cv2
import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn.functional import avg_pool2d, binary_cross_entropy_with_logits, interpolate, max_pool2d
from torch.utils.data import DataLoader, default_collate

from cutout.examples import example
from cutout.frozen import Frozen, by_package, normalised
from cutout.networks import Decoder, Finder
from cutout.stock import Stock
from twicelook.models.decoder import PATCHES

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
BATCH, RATE, WARM_UP = 32, 2e-3, 150
FALLING = 0.6
"""The last share of the run, in which the rate falls to 0."""
DROPPED_FEATURES, DROPPED_MASKS = 0.1, 0.12
half_precision = partial(torch.autocast, DEVICE, torch.bfloat16)


def networks():
    return nn.ModuleDict({"finder": Finder(), "decoder": Decoder()})


def batches(make, seeds, size):
    def collate(seeds):
        return default_collate([make(seed) for seed in seeds])

    workers = max(1, os.cpu_count() - 1)
    return DataLoader(seeds, size, num_workers=workers, collate_fn=collate, pin_memory=DEVICE == "cuda")


@torch.no_grad()
def encoded(frozen, batch):
    planes, boxes, prior, closer = (each.to(DEVICE, non_blocking=True) for each in batch)
    features = frozen(planes[:, :3], boxes)
    return [planes, closer, *(each.bfloat16() for each in (*features, prior))]


def spread(values, reach):
    return max_pool2d(
        max_pool2d(values, (1, 2 * reach + 1), 1, (0, reach)), (2 * reach + 1, 1), 1, (reach, 0)
    )


def emphasis(alpha):
    """A thin part or a narrow gap has few pixels, and matters as much as any other. So does the outline."""
    small = avg_pool2d(alpha, 2)
    grown, shrunk = spread(small, 4), -spread(-small, 4)
    narrow = -spread(-grown, 4) - spread(shrunk, 4)
    return interpolate(1 + 2 * (grown - shrunk) + 6 * spread(narrow, 1), scale_factor=2)


def mask_loss(logits, alpha, known, weight):
    logits, by = logits.float(), alpha.shape[2] // logits.shape[2]
    alpha, known, weight = (avg_pool2d(each, by) if by > 1 else each for each in (alpha, known, weight))
    found, weight = logits.sigmoid(), weight * known
    both = (found * alpha * weight).sum((1, 2, 3))
    overlap = (both + 1) / (((found + alpha) * weight).sum((1, 2, 3)) - both + 1)
    error = binary_cross_entropy_with_logits(logits, alpha, weight, reduction="none").mean((1, 2, 3))
    return error + 1 - overlap


def losses(nets, batch):
    """The decoder's, its doubt's and the finder's."""
    planes, closer, patches, fine, middle, coarse, masks, prior = batch
    pixels, (alpha, known) = normalised(planes[:, :3]), (planes[:, 3:] / 255).split(1, 1)
    if nets.training:
        patches = nn.functional.dropout2d(patches, DROPPED_FEATURES)
        masks = masks * (torch.rand(len(masks), 1, 1, 1, device=DEVICE) > DROPPED_MASKS)
    features = [
        each.contiguous(memory_format=torch.channels_last) for each in (patches, fine, middle, coarse, masks)
    ]
    with half_precision():
        logits, doubt, *drafts = nets["decoder"](pixels, *features, prior)
        found = nets["finder"](features[0], interpolate(pixels, 8 * PATCHES, mode="area"))
    loss = partial(mask_loss, alpha=alpha, known=known, weight=emphasis(alpha))
    wrong = ((logits > 0) != (alpha > 0.5)) & ((alpha - 0.5).abs() > 0.3) & (known > 0.9)
    wrong = (avg_pool2d(wrong.float(), 8) > 0.15).float()
    return torch.stack(
        [
            (loss(logits) + 0.3 * sum(loss(each) for each in drafts)).mean(),
            binary_cross_entropy_with_logits(doubt.float(), wrong, (avg_pool2d(known, 8) > 0.1).float()),
            (loss(found) * ~closer).mean(),
        ]
    )


class Memory:
    """The latest encoded examples."""

    def __init__(self, size):
        self.size, self.count, self.held = size, 0, []

    def keep(self, batch):
        self.held = self.held or [each.new_empty(self.size, *each.shape[1:]) for each in batch]
        at = torch.arange(self.count, self.count + len(batch[0]), device=DEVICE) % self.size
        for held, each in zip(self.held, batch, strict=True):
            held[at] = each
        self.count += len(at)

    def recall(self, count):
        at = torch.randint(min(self.count, self.size), (count,), device=DEVICE)
        return [held[at] for held in self.held]


def save(out, nets, average, optimiser, step):
    for name, each in (("latest", nets), ("average", average)):
        state = {
            key: value.contiguous().half() if value.ndim else value
            for key, value in each.state_dict().items()
        }
        save_file(state | {"step": torch.tensor(step)}, out / "partial")
        (out / "partial").replace(out / f"{name}.safetensors")
    torch.save(optimiser.state_dict(), out / "partial")
    (out / "partial").replace(out / "optimiser.pt")


def load(nets, path):
    """Returns the step at which it was saved."""
    state = load_file(path)
    step = int(state.pop("step"))
    nets.load_state_dict(state)
    return step


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stock", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=7374)
    parser.add_argument("--batch", type=int, default=BATCH)
    parser.add_argument("--repeats", type=int, default=2, help="steps on kept examples for each on new ones")
    parser.add_argument("--kept", type=int, default=4000 if DEVICE == "cuda" else 800, help="at 10 MB each")
    parser.add_argument(
        "--minutes", type=float, default=float("inf"), help="end by then, as on a lent machine"
    )
    parser.add_argument("--report", type=int, default=300, help="steps between checkpoints")
    return parser.parse_args()


def main():
    options, started = arguments(), time.monotonic()
    options.out.mkdir(parents=True, exist_ok=True)
    cv2.setNumThreads(0)
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    stock, frozen = Stock.open(options.stock), Frozen().to(DEVICE) if DEVICE == "cuda" else by_package
    nets = networks().to(DEVICE, memory_format=torch.channels_last)
    average, step = copy.deepcopy(nets).eval(), 0
    decayed = [
        {
            "params": [each for each in nets.parameters() if (each.ndim > 1) == wide],
            "weight_decay": 0.05 * wide,
        }
        for wide in (True, False)
    ]
    optimiser = torch.optim.AdamW(decayed, RATE, (0.9, 0.99), fused=True)
    if (options.out / "latest.safetensors").exists():
        step = load(nets, options.out / "latest.safetensors")
        load(average, options.out / "average.safetensors")
    if (options.out / "optimiser.pt").exists():
        optimiser.load_state_dict(torch.load(options.out / "optimiser.pt"))
    if step >= options.steps:
        return
    warm_from = -WARM_UP if optimiser.state else step
    followed, following = (
        [value for value in each.state_dict().values() if value.ndim] for each in (nets, average)
    )
    held_out = batches(lambda at: example(stock, at, held_out=at), range(len(stock.held_out)), options.batch)
    held_out, memory, recent = [encoded(frozen, each) for each in held_out], Memory(options.kept), 0

    for new in batches(partial(example, stock), range(step * options.batch, 2**31), options.batch):
        memory.keep(batch := encoded(frozen, new))
        for repeat in range(1 + options.repeats):
            step += 1
            done = min(1, max(step / options.steps, (time.monotonic() - started) / 60 / options.minutes))
            share = min(1, (step - warm_from) / WARM_UP, (1 - done) / FALLING)
            for group in optimiser.param_groups:
                group["lr"] = RATE * share
            errors = losses(nets, memory.recall(options.batch) if repeat else batch)
            optimiser.zero_grad()
            errors.sum().backward()
            for each in nets.values():
                nn.utils.clip_grad_norm_(each.parameters(), 1)
            optimiser.step()
            torch._foreach_lerp_(following, followed, max(0.005, 5 / (step + 5)))
            recent = recent + errors.detach() / options.report
            if done == 1 or step % options.report == 0:
                with torch.no_grad():
                    unseen = torch.stack([losses(average, each) for each in held_out]).mean(0)
                shown = (" ".join(f"{value:.4f}" for value in each) for each in (recent, unseen))
                print(
                    "step {} at {:.0f} s: loss {}; held out {}".format(
                        step, time.monotonic() - started, *shown
                    ),
                    flush=True,
                )
                save(options.out, nets, average, optimiser, step)
                recent = 0
            if done == 1:
                return


if __name__ == "__main__":
    main()
