"""Draw each class's change under each recipe, and the change in confusion (Bhardwaj 2017)."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

MAX_INCHES = 20


def plot_class_changes(classes: pd.DataFrame, recipes: Sequence[str]) -> Figure:
    """Draw bars of the change in recall, which Bhardwaj calls the accuracy of a class."""
    recall = classes[classes.metric == "recall"]
    changes = recall.pivot(index="class", columns="recipe", values="change")
    figure = Figure((12, 4), layout="constrained")
    axes, places, width = figure.subplots(), np.arange(len(changes)), 0.8 / len(recipes)
    bars = [
        axes.bar(places - 0.4 + (index + 0.5) * width, changes[recipe], width)[0]
        for index, recipe in enumerate(recipes)
    ]
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set_xticks(places, _tick_labels(changes.index), rotation=30, ha="right")
    axes.set_ylabel("change in recall")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(bars, _tick_labels(recipes), loc="outside right upper", frameon=False)
    return figure


def plot_confusion_change(cells: pd.DataFrame) -> Figure:
    """Draw a heat map of the change in the confusion matrix."""
    change = cells.pivot(index="true", columns="said", values="change")
    side = min(3 + 0.15 * len(change), MAX_INCHES)
    figure = Figure((side + 0.8, side), layout="constrained")
    axes, limit = figure.subplots(), max(0.05, cells.change.abs().max())
    figure.colorbar(axes.imshow(change, cmap="RdBu", vmin=-limit, vmax=limit), shrink=0.8)
    axes.set_xticks(range(len(change)), _tick_labels(change.columns), rotation=90)
    axes.set_yticks(range(len(change)), _tick_labels(change.index))
    axes.set(xlabel="said", ylabel="true")
    return figure


def _tick_labels(names: Iterable[str]) -> list[str]:
    """Shorten names, and keep matplotlib from reading them as mathematics."""
    return [name[:30].encode(errors="replace").decode().replace("$", r"\$") for name in names]
