"""The training loop and export that the small networks share."""

import argparse
import tempfile
from pathlib import Path

import cv2
import material
import onnx
import torch
from torch import nn

from twicelook.models.runtime import GRAPHS
from twicelook.models.weights import fetch_models


def start(description, steps, prompts, **paths):
    """``paths`` are more arguments, each with its help."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("photos", type=Path, help="the data folder's photos/")
    for name, text in paths.items():
        parser.add_argument(name, type=Path, help=text)
    parser.add_argument("--steps", type=int, default=steps)
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "twicelook-training"))
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    fetch_models()
    cv2.setNumThreads(1)
    cv2.setRNGSeed(0)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    return options, material.load(options.photos, prompts, options.cache)


def block(inputs, outputs, kernel=3, stride=1, dilation=1):
    padding = dilation * (kernel - 1) // 2
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def doubled(features):
    return nn.functional.interpolate(features, scale_factor=2, mode="nearest")


def fit(network, batch, loss, steps, rate, decay=0.03, anneal="cos"):
    """``batch()`` gives the inputs and, last, the target."""
    network.to(memory_format=torch.channels_last).train()
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rate, total_steps=steps, pct_start=0.08, anneal_strategy=anneal
    )
    recent = 0.0
    for step in range(1, steps + 1):
        *inputs, target = batch()
        error = loss(network(*inputs), target)
        optimiser.zero_grad()
        error.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()
        recent += error.item() / 100
        if step % 100 == 0:
            print(f"step {step}: loss {recent:.4f}", flush=True)
            recent = 0.0


def export(network, name, inputs, options):
    torch.save(network.state_dict(), options.cache / f"{name}.pt")
    write_graph(network, name, inputs)


def write_graph(network, name, inputs, any_size=True):
    path = GRAPHS / f"{name}.onnx"
    torch.onnx.export(
        network.eval().to(memory_format=torch.contiguous_format),
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        dynamic_axes={key: {2: f"{key}_height", 3: f"{key}_width"} for key in inputs if any_size},
        opset_version=20,
        dynamo=False,
    )
    onnx.checker.check_model(path)
    return path
