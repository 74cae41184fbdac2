"""The share of photos that are fixed against the share of those that are damaged, as the limit moves."""

LEFT, TOP, WIDTH, HEIGHT = 60, 20, 460, 260
HIGHEST = 0.9
COLOURS = "#1f6fb2", "#b5651d"


def place(fixed, damaged):
    return round(LEFT + fixed * WIDTH, 1), round(TOP + (1 - damaged / HIGHEST) * HEIGHT, 1)


def shares(cases, limit):
    """A case is its chance of damage, or None if it is never fixed, and whether it is damaged."""
    fixed = [damaged for chance, damaged in cases if chance is not None and chance <= limit]
    return len(fixed) / len(cases), sum(fixed) / max(1, len(fixed))


def text(x, y, words, anchor="start", colour="#333"):
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def dot(x, y, colour):
    return f'<circle cx="{x}" cy="{y}" r="5" fill="{colour}"/>'


def draw_chart(series, limit, peer_damaged):
    """As SVG. A dot marks the limit in use, and the peer, which has no check, is at the right."""
    parts = ['<rect width="560" height="330" fill="#fff"/>']
    for tenth in range(round(HIGHEST * 10) + 1):
        x, y = place(0, tenth / 10)
        parts += [
            f'<path d="M{x} {y}h{WIDTH}" stroke="#ddd"/>',
            text(x - 8, y + 4, f"{tenth / 10:.0%}", "end"),
        ]
    for fifth in range(6):
        x, y = place(fifth / 5, 0)
        parts.append(text(x, y + 18, f"{fifth / 5:.0%}", "middle"))
    parts.append(text(LEFT + WIDTH / 2, 320, "Photos fixed", "middle"))
    parts.append(f'<g transform="rotate(-90)">{text(-TOP - HEIGHT / 2, 16, "Fixes damaged", "middle")}</g>')
    for row, ((name, cases), colour) in enumerate(zip(series.items(), COLOURS, strict=True)):
        limits = sorted(chance for chance, _ in cases if chance is not None)
        points = " ".join("{},{}".format(*place(*shares(cases, each))) for each in limits)
        parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts += [
            dot(*place(*shares(cases, limit)), colour),
            text(LEFT + 10, 38 + 18 * row, name, colour=colour),
        ]
    x, y = place(1, peer_damaged)
    parts += [dot(x, y, "#333"), text(x - 10, y + 4, "The peer on those sellers, with no check", "end")]
    start = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 560 330" style="font:13px sans-serif">'
    return "\n".join([start, *parts, "</svg>\n"])
