"""Learn what tells products apart, as a projection of DINOv2's patches.

Needs the [torch] extra; about ten minutes on one core. Run: python -m prints.train DATA WORK
"""

from dataclasses import dataclass

import fitting
import numpy as np
import torch
from caches import cached
from torch.nn import functional

from prints import product_views
from prints.other_days import on_another_day
from twicelook.checkout.descriptors import TINT, describe_product, straying
from twicelook.models.dinov2 import PATCH, WIDTH, Dinov2
from twicelook.models.print_encoder import deep_features
from twicelook.models.runtime import GRAPHS

AXES, DIRECTIONS, STEPS, BATCH = 384, 128, 900, 12
SHARES = {"cartons": 0.22, "things": 0.1, "snacks": 0.15, "produce": 0.25, "piles": 0.28}


@dataclass(frozen=True)
class Unprojected:
    patch: int = PATCH

    def features(self, square):
        return deep_features(Dinov2(), square)


def patches_of(rgba):
    return describe_product(np.ascontiguousarray(rgba), Unprojected()).patches[0].astype(np.float16)


def described(rng, views, cache):
    """Each view upright, upside down, and on another day."""
    forms = [(view, np.rot90(view, 2), on_another_day(rng, view)) for view in views]
    return np.array([[cached(cache, patches_of, form, networks=["dino"]) for form in own] for own in forms])


def whitening(sources):
    """The mean feature, and the matrix that gives its main axes one spread, the widest last."""
    views = [own[:3, ::2] for products in sources.values() for own in products]
    rows = np.concatenate([each.reshape(-1, each.shape[-1])[::3] for each in views])
    rows = rows[rows.any(axis=1), :-3].astype(np.float32)
    mean = rows.mean(axis=0)
    scale = np.repeat(1 / (rows - mean).reshape(len(rows), -1, WIDTH).std(axis=(0, 2)), WIDTH)
    variances, axes = np.linalg.eigh(np.cov(((rows - mean) * scale).T))
    return mean, np.float32(scale[:, None] * axes[:, -AXES:] / variances[-AXES:] ** 0.5)


def fit(rng, sources, checkpoint):
    """Two views of one product should match patch by patch, and two products of one source should not."""
    mean, whitened = whitening(sources)
    matrix, limit = learnt = torch.nn.ParameterList(
        [torch.eye(AXES)[:, -DIRECTIONS:].clone(), torch.tensor(0.4)]
    )
    optimiser = torch.optim.Adam([{"params": [matrix], "lr": 0.0015}, {"params": [limit]}], 0.01)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.05, STEPS)

    def embedded(patches):
        patches = torch.from_numpy(patches).float()
        axes = (patches[..., :-3] - torch.from_numpy(mean)) @ torch.from_numpy(whitened)
        directions = functional.normalize(functional.dropout(axes, 0.15) @ matrix, dim=2)
        colours, inside = patches[..., -3:], patches.any(dim=2).float()
        cost = TINT * colours.square().sum(2) + 9 * (1 - inside)
        return torch.cat([directions, (2 * TINT) ** 0.5 * colours], 2), cost, inside

    def batch():
        products = sources[rng.choice(list(SHARES), p=list(SHARES.values()))]
        chosen = [products[at] for at in rng.permutation(len(products))[:BATCH]]
        pairs = [own[rng.permutation(len(own))[:2]] for own in chosen]
        return np.array([a[rng.choice([0, 2])] for a, _ in pairs]), np.concatenate([b[:2] for _, b in pairs])

    for _, (seen, known) in fitting.resumable(checkpoint, STEPS, batch, learnt, optimiser, schedule):
        (a, a_cost, here), (b, b_cost, there) = embedded(seen), embedded(known)
        pairs = torch.einsum("apd,bqd->apbq", a, b) - a_cost[..., None, None] - b_cost
        pairs = pairs - torch.tensor(straying())[:, None]
        forth = (pairs.max(3)[0] * here[..., None]).sum(1) / here.sum(1)[:, None]
        back = (pairs.max(1)[0] * there).sum(2) / there.sum(1)
        alike, same = ((forth + back) / 2).view(len(a), -1, 2).max(2)[0], torch.eye(len(a))
        misses = functional.softplus((1 - 2 * same) * (alike - limit) / 0.05) * (1 + 2 * same) / 3
        optimiser.zero_grad()
        (misses.sum() / len(a) + functional.cross_entropy(alike / 0.05, torch.arange(len(a)))).backward()
        optimiser.step()
        schedule.step()
    return {"mean": mean, "projection": whitened @ matrix.detach().numpy()}


def main():
    job, rng = fitting.start("prints", __doc__), np.random.default_rng(0)
    sources = {
        source: [described(rng, own, job.cache) for own in products.values() if len(own) > 2]
        for source, products in product_views.load(job).items()
    }
    np.savez(GRAPHS / "prints.npz", **fit(rng, sources, job.folder() / "projection.pt"))


if __name__ == "__main__":
    main()
