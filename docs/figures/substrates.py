"""Draw substrates.png from the code of docs/substrates.md: python docs/figures/substrates.py"""

import re
from pathlib import Path

from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

HERE, names, GAP = Path(__file__).parent, {}, 3.2
exec(re.search(r"```python\n(.*?)```", (HERE.parent / "substrates.md").read_text(), re.S)[1], names)

figure = Figure(figsize=(11, 2.3), layout="constrained")
axes = figure.subplots(1, 3, width_ratios=[3, 2, 2])
for ax, name in zip(axes, ("image", "robot", "halves"), strict=True):
    substrate = names[name]
    places = substrate.positions[:-1].copy()
    for layer, size in enumerate(substrate.sizes):
        first = sum(substrate.sizes[:layer])
        places[first : first + size, 0] += GAP * layer
        ax.fill_between([GAP * layer - 1.3, GAP * layer + 1.3], -1.3, 1.3, color="0.93", zorder=0)
        ax.text(GAP * layer, -1.45, f"layer {layer}", ha="center", va="top")
        source, target, _ = substrate.links
        shown = source[(target == first + size - 1) & (source >= 0)]
        ends = [(places[one], places[first + size - 1]) for one in shown]
        ax.add_collection(LineCollection(ends, colors="#0072B2", linewidths=0.7))
    ax.scatter(*places.T, color="black", s=22, zorder=3)
    ax.set(title=name, aspect="equal", ylim=(-1.9, 1.4))
    ax.set_axis_off()
figure.savefig(HERE / "substrates.png", dpi=90)
