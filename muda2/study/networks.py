"""The papers' networks. Each takes patches of (batch, 1, bands, frames) and gives logits.

`width` scales the number of filters and hidden units; at 1 the networks are the published ones.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

# The first layer has this many filters of each width in frames, for each of two heights.
FILTERS_BY_FRAMES = {1: 128, 3: 64, 5: 32}
# The first layer's batch statistics come from a grid with these steps in bands and frames.
STATISTICS_STRIDE = (3, 16)


class PooledFilters(nn.Module):
    """A same-padded convolution of the input, batch norm, ELU and max pooling.

    Pooling keeps one response in hundreds, and batch norm and ELU are monotonic. So the whole map
    is computed only to find the peaks, without gradients, and all else is done at the peaks alone.
    """

    def __init__(self, n_filters: int, shape: tuple[int, int], pool: tuple[int, int]) -> None:
        super().__init__()
        self.shape, self.pool = shape, pool
        self.conv = nn.Conv2d(1, n_filters, shape)
        self.norm = nn.BatchNorm2d(n_filters)

    def forward(self, patches: Tensor) -> Tensor:
        bands, frames = self.shape
        padded = functional.pad(patches, (frames // 2, frames // 2, (bands - 1) // 2, bands // 2))
        windows = padded.unfold(1, bands, 1).unfold(2, frames, 1)
        weight, norm = self.conv.weight[:, 0], self.norm
        assert self.conv.bias is not None
        peaks = (windows[self._peaks(padded)] * weight).sum((-2, -1)) + self.conv.bias
        mean, variance = self._statistics(windows)
        normalized = (peaks - mean) * torch.rsqrt(variance + norm.eps) * norm.weight + norm.bias
        return functional.elu(normalized).permute(0, 3, 1, 2)

    @torch.no_grad()
    def _peaks(self, padded: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Find each pooled response's patch, band and frame, as (batch, bands, frames, filters)."""
        weight = self.conv.weight * self.norm.weight.sign().view(-1, 1, 1, 1)
        weight = weight.to(memory_format=torch.channels_last)
        maps = functional.conv2d(padded[..., None].permute(0, 3, 1, 2), weight)
        where = functional.max_pool2d(maps, self.pool, return_indices=True)[1].permute(0, 2, 3, 1)
        patch = torch.arange(len(padded), device=padded.device).view(-1, 1, 1, 1)
        return patch, where // maps.shape[-1], where % maps.shape[-1]

    def _statistics(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        mean, variance = self.norm.running_mean, self.norm.running_var
        assert mean is not None and variance is not None and self.norm.momentum
        if not self.training:
            return mean, variance
        bands, frames = STATISTICS_STRIDE
        grid = windows[:, bands // 2 :: bands, frames // 2 :: frames].flatten(3).flatten(0, 2)
        responses = functional.linear(grid, self.conv.weight.flatten(1), self.conv.bias)
        batch_variance, batch_mean = torch.var_mean(responses, 0)
        mean.lerp_(batch_mean.detach(), self.norm.momentum)
        variance.lerp_(batch_variance.detach(), self.norm.momentum)
        return batch_mean, batch_variance


class TimbreLayer(nn.Module):
    """Filters of six shapes side by side (Pons et al. 2017)."""

    def __init__(self, heights: tuple[int, int], pool: tuple[int, int], width: float) -> None:
        super().__init__()
        counts = {frames: _scaled(count, width) for frames, count in FILTERS_BY_FRAMES.items()}
        self.n_filters = len(heights) * sum(counts.values())
        self.shapes = nn.ModuleList(
            PooledFilters(count, (bands, frames), pool)
            for bands in heights
            for frames, count in counts.items()
        )

    def forward(self, patches: Tensor) -> Tensor:
        return torch.cat([filters(patches[:, 0]) for filters in self.shapes], dim=1)


def timbre_single(n_classes: int, width: float) -> nn.Module:
    # The thesis gives the heights as 5 and 80, but only 50 and 70 give its count of parameters.
    first = TimbreLayer((50, 70), (96, 32), width)
    output = nn.Linear(4 * first.n_filters, n_classes)
    return nn.Sequential(first, nn.Flatten(), nn.Dropout(0.5), output)


def timbre_multi(n_classes: int, width: float) -> nn.Module:
    first = TimbreLayer((5, 80), (24, 32), width)
    filters, hidden = _scaled(128, width), _scaled(256, width)
    layers: list[nn.Module] = [first]
    for n_inputs in first.n_filters, filters:
        layers += [nn.Dropout(0.25), nn.Conv2d(n_inputs, filters, 3, padding=1)]
        layers += [nn.BatchNorm2d(filters), nn.ELU(), nn.MaxPool2d(2)]
    layers += [nn.Flatten(), nn.Dropout(0.5), nn.Linear(filters, hidden), nn.ELU()]
    return nn.Sequential(*layers, nn.Dropout(0.5), nn.Linear(hidden, n_classes))


def mcfee2015(n_classes: int, width: float) -> nn.Module:
    first, second, hidden = (_scaled(count, width) for count in (24, 48, 96))
    network = nn.Sequential(
        *(nn.Conv2d(1, first, (13, 9)), nn.MaxPool2d((3, 2)), nn.ReLU()),
        *(nn.Conv2d(first, second, (9, 7)), nn.MaxPool2d((1, 2)), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(second * 60 * 6, hidden), nn.ReLU()),
        *(nn.Dropout(0.5), nn.Linear(hidden, n_classes)),
    )
    return network.to(memory_format=torch.channels_last)


def _scaled(count: int, width: float) -> int:
    return max(1, round(count * width))
