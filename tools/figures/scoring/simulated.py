"""Simulated baskets and detectors, as COCO data, for the scoring benchmark and the comparison study."""

import numpy as np

SIDE = 1000


def baskets(random, images, skus, products, frames=1):
    """Labels for ``images`` pictures, of which each ``frames`` in a row show the same basket."""
    annotations = []
    for image in range(images):
        if image % frames == 0:
            count = max(1, random.poisson(products))
            sizes = np.exp(random.uniform(np.log(24), np.log(240), (count, 1))) * random.uniform(
                0.7, 1.3, (count, 2)
            )
            boxes = np.hstack([random.uniform(0, SIDE - sizes), sizes]).round(2)
            classes = random.integers(1, skus + 1, count)
        annotations += [
            {"image_id": image + 1, "category_id": sku, "bbox": box, "area": box[2] * box[3], "iscrowd": 0}
            for sku, box in zip(classes.tolist(), boxes.tolist(), strict=True)
        ]
    return {
        "info": {},
        "images": [
            {
                "id": image + 1,
                "file_name": f"{image:06d}.jpg",
                "width": SIDE,
                "height": SIDE,
                "basket": image // frames,
            }
            for image in range(images)
        ],
        "categories": [{"id": sku, "name": f"sku {sku}"} for sku in range(1, skus + 1)],
        "annotations": [annotation | {"id": number} for number, annotation in enumerate(annotations, 1)],
    }


def detector(random, truth, fault_rate, strays, total=None):
    """A result list. ``fault_rate`` drives misses, wrong SKUs and loose boxes, and varies by basket.

    There are ``strays`` poorly scored extra boxes an image, or as many as bring the list to ``total``.
    """
    labels, skus = truth["annotations"], len(truth["categories"])
    image, sku, box = (
        np.array([label[key] for label in labels]) for key in ("image_id", "category_id", "bbox")
    )
    basket = np.array([each["basket"] for each in truth["images"]])
    rate = fault_rate * random.gamma(1, 1, basket.max() + 1)[basket[image - 1]]
    seen, misnamed = random.random(len(sku)) > rate, random.random(len(sku)) < rate / 2
    sku = np.where(misnamed, random.integers(1, skus + 1, len(sku)), sku)
    slip = random.normal(0, 1, box.shape) * (0.03 + rate[:, None] / 10) * np.tile(box[:, 2:], 2)
    score = np.where(misnamed, random.beta(4, 3, len(sku)), random.beta(10, 1.5, len(sku)))

    extra = total - seen.sum() if total else random.poisson(strays * len(basket))
    # Half the strays are second tries at a product, and the rest lie anywhere.
    near = random.integers(len(sku), size=extra)
    loose = box[near] + random.normal(0, 0.15, (extra, 4)) * np.tile(box[near, 2:], 2)
    anywhere = random.random(extra) < 0.5
    loose[anywhere, :2] = random.uniform(0, SIDE - box[near, 2:])[anywhere]
    stray_sku = np.where(anywhere, random.integers(1, skus + 1, extra), sku[near])
    columns = (
        np.concatenate([image[seen], image[near]]),
        np.concatenate([sku[seen], stray_sku]),
        np.abs(np.vstack([(box + slip)[seen], loose])).round(2),
        np.concatenate([score[seen], random.beta(1.2, 5, extra)]).round(5),
    )
    order = np.argsort(columns[0], kind="stable")
    rows = zip(*(column[order].tolist() for column in columns), strict=True)
    return [dict(zip(("image_id", "category_id", "bbox", "score"), row, strict=True)) for row in rows]
