"""The seven-layer network of Svoren's thesis, with the strides and padding of its code."""

from torch import nn

from analysis.learning.affect.models import Model


def _build(channels: tuple[str, ...]) -> nn.Module:
    def convolve(ins: int, outs: int, padding: int = 1) -> list[nn.Module]:
        return [nn.Conv2d(ins, outs, 3, padding=padding), nn.ReLU(inplace=True)]

    network = nn.Sequential(
        *(*convolve(len(channels), 32), *convolve(32, 32, padding=0), nn.MaxPool2d(2)),
        *(*convolve(32, 64), *convolve(64, 64, padding=0), nn.MaxPool2d(2)),
        *(*convolve(64, 64), *convolve(64, 64), *convolve(64, 64), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(64 * 9 * 9, 128), nn.ReLU(), nn.Dropout(0.5)),
        nn.Linear(128, 1),
    )
    for name, parameter in network.named_parameters():  # as Keras starts them
        (nn.init.zeros_ if name.endswith("bias") else nn.init.xavier_uniform_)(parameter)
    return network


MODEL = Model(_build, learning_rate=1e-4, patience=10, epochs=100)
