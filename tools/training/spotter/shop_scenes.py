"""Pictures that the spotter learns from: goods lying, standing in rows, and in the photos they came in."""

from itertools import pairwise

import cv2
import numpy as np

from spotter.shop_goods import of_clear_plastic, seen_aslant
from twicelook.core.arrays import resize
from twicelook.synthesis.baskets import UNDECIDED, Basket, Unit, lay_basket
from twicelook.synthesis.brushes import blur, colour, field, flat, lay, mix, photograph, pick, recolour, shade
from twicelook.synthesis.brushes import texture as textured
from twicelook.synthesis.grounds import counter, drawn_ground, showcase
from twicelook.synthesis.packs import drawn_pack
from twicelook.vision.masks import area, binary_mask, bounding_box, components


def product(rng, goods, standing=False):
    kind = rng.choice(4, p=[0.35, 0.1, 0.25, 0.3] if standing else [0.36, 0.26, 0.23, 0.15])
    if kind == 0:
        rgba = drawn_pack(rng, goods.things, [*goods.rooms[:200], *goods.packs])
    else:
        rgba = pick(rng, (goods.packs, goods.things, goods.containers)[kind - 1]).copy()
        if rng.random() < 0.5:
            rgba[..., :3] = recolour(rng, rgba[..., :3].astype(np.float32)).clip(0, 255)
        if kind == 1 and rng.random() < 0.6:
            rgba = resize(rgba, max(8, int(rgba.shape[1] * rng.uniform(0.4, 1))), len(rgba))
    if len(rgba) > 2.2 * rgba.shape[1] and rng.random() < 0.35:
        rgba = of_clear_plastic(rng, rgba, wrapper=False)
    elif rng.random() < 0.07 and min(rgba.shape[:2]) > 20:
        rgba = of_clear_plastic(rng, rgba, wrapper=True)
    return seen_aslant(rng, rgba) if rng.random() < 0.6 else rgba


def _size(rng, least, most):
    return np.exp(rng.uniform(np.log(least), np.log(most)))


def _room(rng, goods, height, width):
    return resize(textured(rng, pick(rng, goods.rooms), max(height, width), 0.6), width, height)


def _units(rng, goods, count, typical, standing=False):
    units = []
    for _ in range(count):
        again = units and rng.random() < 0.3
        length = min(280, typical * np.exp(rng.normal(0, 0.27)))
        units.append(units[-1] if again else Unit(product(rng, goods, standing), length))
    return units


def lying(rng, goods, height, width):
    side, kind = max(height, width), rng.random()
    on_show = [product(rng, goods) for _ in range(6)]
    typical = _size(rng, 30, 230)
    if kind < 0.3:
        ground, typical = showcase(rng, side, on_show), _size(rng, 60, 200)
    elif kind < 0.65:
        ground = counter(rng, side, on_show, goods.rooms)
    else:
        ground = _room(rng, goods, side, side)
        if kind < 0.85:  # a table, with the room behind it
            edge = rng.integers(side // 2)
            ground[edge:] = drawn_ground(rng, side)[edge:]
    count = 0 if rng.random() < 0.04 else rng.integers(1, min(16, 2 + round(900 / typical)))
    piled = rng.choice([0.02, 0.08, 0.25], p=[0.35, 0.35, 0.3])
    ground = np.ascontiguousarray(ground[:height, :width])
    return lay_basket(rng, ground, _units(rng, goods, count, typical), piled, hand=rng.random() < 0.15)


def standing(rng, goods, height, width):
    """Rows seen from the side, on a table or on shelves. Neighbours touch, and hide parts of each other."""
    side, typical = max(height, width), _size(rng, 26, 0.75 * height)
    canvas = _room(rng, goods, height, width)
    if rng.random() < 0.35:
        wall = shade(flat(side, colour(rng)), 1 + 0.12 * field(rng, side, 4))[:height, :width]
        left, right = (rng.uniform(0, 0.2, 2) * width).astype(int)
        canvas[:, left : width - right] = wall[:, left : width - right]
    rows = int(rng.integers(1, max(2, min(5, height / typical / 1.3))))
    floors = np.linspace(0, height, rows + 1)[1:] - rng.uniform(0.05, 0.3, rows) * height / rows
    owners, wholes = np.zeros((height, width), np.uint8), {}
    for floor in floors.astype(int):
        top = max(0, floor - int(typical * rng.uniform(0.1, 0.5)))
        bottom = height if rows == 1 else floor + int(rng.integers(3, 12))
        canvas[top:bottom] = drawn_ground(rng, side)[:height, :width][top:bottom]
        x, placed = rng.uniform(0, 0.4) * width, []
        for unit in _units(rng, goods, rng.integers(1, 7), typical, standing=True):
            angle = rng.normal(0, 3) + 90 * (rng.random() < 0.12)
            extent = np.array(unit.rgba.shape[1::-1]) * unit.length / max(unit.rgba.shape[:2])
            across, up = extent[::-1] if angle > 45 else extent
            if x + 0.6 * across < width:
                placed.append((floor + rng.normal(0, 0.05 * typical), x + across / 2, up, angle, unit))
            x += across * (rng.uniform(0.55, 1.05) if rng.random() < 0.55 else rng.uniform(1.1, 2.5))
        for foot, middle, up, angle, unit in sorted(placed, key=lambda each: each[0]):
            colours, alpha = lay(canvas, unit.rgba, np.array([middle, foot - up / 2]), unit.length, angle)
            if rng.random() < 0.3:  # a polished table mirrors it
                mirror = np.float32([[1, 0, 0], [0, -1, 2 * foot - 3]])
                image, cover = (cv2.warpAffine(each, mirror, (width, height)) for each in (colours, alpha))
                canvas = mix(canvas, blur(image, 2), blur(cover, 2) * np.float32(rng.uniform(0.1, 0.35)))
            canvas = shade(canvas, 1 - blur(np.roll(alpha, rng.integers(-6, 7), 1), 4) * rng.uniform(0, 0.4))
            canvas = mix(canvas, colours * np.float32(rng.uniform(0.65, 1.15)), alpha)
            owners[alpha > 0.25] = len(wholes) + 1
            wholes[len(wholes) + 1] = np.count_nonzero(alpha > 0.25)
    for number, whole in wholes.items():
        if np.count_nonzero(owners == number) < 0.3 * whole:
            owners[owners == number] = UNDECIDED
    canvas = shade(canvas, (rng.uniform(0.6, 1.15) + 0.12 * field(rng, side, 3))[:height, :width])
    return Basket(photograph(rng, canvas, canvas[..., 0])[0], owners)


def in_place(rng, goods, height, width):
    """Whole photos, alone or side by side. Nothing in them was pasted, so a seam is no clue to a product."""
    across = int(rng.choice([1, 2, 3, 4, 5], p=[0.25, 0.25, 0.2, 0.2, 0.1]))
    canvas, owners = np.zeros((height, width, 3), np.float32), np.zeros((height, width), np.uint8)
    xs, ys = (np.linspace(0, end, round(across * end / 308) + 1).astype(int) for end in (width, height))
    for top, bottom in pairwise(ys):
        for left, right in pairwise(xs):
            tile = resize(pick(rng, goods.in_place), right - left, bottom - top)
            canvas[top:bottom, left:right] = tile[..., :3] / 255
            for part in components(binary_mask(tile[..., 3]), least=0.05):
                owners[top:bottom, left:right][part > 0] = owners.max() + 1
    return Basket(photograph(rng, canvas, canvas[..., 0])[0], owners)


def filmed(rng, goods, height, width):
    pixels, owners = pick(rng, goods.frames)
    turn = cv2.getRotationMatrix2D((0, 0), 90 * (width > height) + rng.normal(0, 20), _size(rng, 0.15, 0.6))
    turn[:, 2] = (width / 2, height / 2) - turn[:, :2] @ np.divide(owners.shape[::-1], 2)
    canvas = cv2.warpAffine(blur(pixels / np.float32(255), 1), turn, (width, height))
    within = cv2.warpAffine(np.ones(owners.shape, np.float32), turn, (width, height))
    canvas = mix(_room(rng, goods, height, width), recolour(rng, canvas), within)
    owners = cv2.warpAffine(owners, turn, (width, height), flags=cv2.INTER_NEAREST)
    return Basket(photograph(rng, canvas, within)[0], owners)


def in_ranks(rng, goods, height, width):
    """Units of one kind, flank to flank, which differ in nothing but their place."""
    canvas, owners = _room(rng, goods, height, width), np.zeros((height, width), np.uint8)
    if rng.random() < 0.6:
        canvas[height // 2 :] = drawn_ground(rng, max(height, width))[height // 2 : height, :width]
    length, heading = _size(rng, 50, 220), rng.uniform(0, 360) * (rng.random() < 0.35)
    along = np.array([np.cos(np.radians(heading)), -np.sin(np.radians(heading))])
    placed, x = [], 0.0
    while x < width * rng.uniform(0.3, 0.8):
        rgba = min((product(rng, goods, standing=True) for _ in range(2)), key=lambda a: a.shape[1] / len(a))
        own = length * rng.uniform(0.75, 1.15)
        for _ in range(rng.choice([1, 2, 2, 3])):
            across = own * rgba.shape[1] / max(rgba.shape[:2]) * rng.uniform(0.68, 0.95)
            turned = rgba.copy()  # a can shows another side of its print
            turned[..., :3] = np.where(rgba[:, ::-1, 3:] > 200, rgba[:, ::-1, :3], rgba[..., :3])
            placed.append((x + across / 2, own, turned if rng.random() < 0.5 else rgba))
            x += across
    middle = rng.normal(0.5, 0.07, 2) * (width, height)
    for number in rng.permutation(len(placed)):
        at, own, rgba = placed[number]
        centre = middle + (at - x / 2) * along + rng.normal(0, 0.025 * own, 2)
        colours, alpha = lay(canvas, rgba, centre, own, heading + rng.normal(0, 2))
        canvas = shade(canvas, 1 - blur(alpha, 2) * rng.uniform(0, 0.5))
        canvas = mix(canvas, colours * np.float32(rng.uniform(0.85, 1.1)), alpha)
        owners[alpha > 0.25] = number + 1
    return Basket(photograph(rng, canvas, canvas[..., 0])[0], owners)


def on_a_tray(rng, goods, height, width):
    """What small goods lie on is not one of them."""
    ground, middle = _room(rng, goods, height, width), np.array([width, height]) / 2
    colours, alpha = lay(ground, pick(rng, goods.things), middle, rng.uniform(220, 400), rng.uniform(0, 360))
    units = _units(rng, goods, rng.integers(3, 10), _size(rng, 30, 80))
    return lay_basket(rng, mix(ground, colours, alpha), units, 0.08, hand=False)


def close_up(rng, goods, height, width):
    """One or two large packs, often in clear wrappers, whose parts must not be taken for products."""
    ground = shade(flat(max(height, width), colour(rng)), 1 + 0.15 * field(rng, max(height, width), 3))
    packs = [product(rng, goods) for _ in range(rng.integers(1, 4))]
    packs = [
        of_clear_plastic(rng, a, True) if rng.random() < 0.5 and min(a.shape[:2]) > 20 else a for a in packs
    ]
    units = [Unit(rgba, _size(rng, 110, 340)) for rgba in packs]
    return lay_basket(rng, np.ascontiguousarray(ground[:height, :width]), units, 0.08, rng.random() < 0.3)


def faint(rng, goods, height, width):
    """In poor light, goods take on the colour of what is around them."""
    basket = standing(rng, goods, height, width)
    pixels = basket.pixels / np.float32(255)
    cover = blur(np.float32(basket.owners > 0), 1) * np.float32(rng.uniform(0.3, 0.65))
    return Basket(photograph(rng, mix(pixels, blur(pixels, 30), cover), cover)[0], basket.owners)


def heaped(rng, goods, height, width):
    """Packs that lie across each other."""
    units = _units(rng, goods, rng.integers(3, 9), _size(rng, 70, 170))
    ground = counter(rng, max(height, width), [product(rng, goods) for _ in range(6)], goods.rooms)
    return lay_basket(rng, np.ascontiguousarray(ground[:height, :width]), units, 0.45, rng.random() < 0.15)


def filling(rng, goods, height, width):
    """One product right under the camera, which may run out of the picture on any side."""
    canvas, length = _room(rng, goods, height, width), rng.uniform(0.85, 1.6) * max(height, width)
    middle, angle = rng.normal(0.5, 0.08, 2) * (width, height), 90 * rng.integers(4) + rng.normal(0, 15)
    colours, alpha = lay(canvas, product(rng, goods), middle, length, angle)
    return Basket(photograph(rng, mix(canvas, colours, alpha), alpha)[0], np.uint8(alpha > 0.25))


def real_pile(rng, pile, height, width):
    """A window on a real picture, from the whole of it to one product alone, and often in other colours."""
    owners = np.zeros(pile.pixels.shape[:2], np.uint8)
    for number, (_, mask) in enumerate(sorted(pile.products, key=lambda each: -area(each[1])), 1):
        owners[mask > 0] = number
    size, wanted = np.array(owners.shape[::-1]), np.array([width, height])
    zoom, middle = (wanted / size).max(), size / 2
    if owners.any():
        box = bounding_box(binary_mask(owners == rng.choice(owners[owners > 0]), 0))
        middle = np.array([box.left + box.right, box.top + box.bottom]) / 2
        if rng.random() < 0.6 or box.extent * zoom < 35:
            zoom = np.clip(_size(rng, 60, 330) / box.extent, zoom, 2)
    half = wanted / zoom / 2
    middle = np.clip(middle + rng.normal(0, 0.3, 2) * half, half, size - half)
    angle = rng.normal(0, 6) + 180 * (rng.random() < 0.15)
    turn = cv2.getRotationMatrix2D((0, 0), angle, zoom) * [[rng.choice([-1, 1], p=[0.3, 0.7])], [1]]
    turn[:, 2] = wanted / 2 - turn[:, :2] @ middle
    canvas = blur(pile.pixels / np.float32(255), max(0.3, 0.4 / zoom))
    canvas = cv2.warpAffine(canvas, turn, (width, height), borderMode=cv2.BORDER_REPLICATE)
    owners = cv2.warpAffine(owners, turn, (width, height), None, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE)
    if rng.random() < 0.4:  # or the network would learn these two dozen liveries
        canvas = np.ascontiguousarray(canvas[..., rng.permutation(3)])
    return Basket((canvas.clip(0, 1) ** rng.uniform(0.8, 1.2) * 255).astype(np.uint8), owners)


LAYOUTS = {
    lying: 0.3,
    standing: 0.17,
    in_ranks: 0.12,
    heaped: 0.1,
    in_place: 0.08,
    close_up: 0.06,
    filling: 0.05,
    faint: 0.05,
    on_a_tray: 0.04,
    filmed: 0.03,
}


def scene(rng, goods, height, width):
    return list(LAYOUTS)[rng.choice(len(LAYOUTS), p=list(LAYOUTS.values()))](rng, goods, height, width)
