"""Training one network on one fold, so that it can stop at any batch and go on from there."""

import copy
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn

from acquisition.streams import Floats, Ints
from analysis.learning.affect.dataset import Samples
from analysis.learning.affect.models import Model
from analysis.learning.affect.splits import Fold, Mask
from analysis.learning.checkpoints import load_checkpoint, save_checkpoint
from analysis.learning.hardware import best_device, mixed_precision
from analysis.learning.run_files import Metrics
from protocol.errors import LabError
from protocol.progress import Cancelled, Progress, part

_EXPECTED_PATIENCES = 2
"""For progress: a fit usually lasts about this many times its patience."""


@dataclass
class _Position:
    epoch: int = 0
    batch: int = 0
    squared_error: float = 0
    """Summed over this epoch's samples so far."""
    best_epoch: int = 0
    best_error: float = math.inf
    best_trust: float = 1


class Fit:
    """The network learns labels less `mean` over `spread`; its errors are in the labels' unit."""

    def __init__(self, model: Model, samples: Samples, fold: Fold, seed: list[int]) -> None:
        self._model, self._samples, self._fold, self._seed = model, samples, fold, seed
        self.mean = float(samples.truth[fold.known].mean())
        self.spread = float(samples.truth[fold.known].std()) or 1.0
        self._device = best_device()
        self._reseed(0)
        self.network = model.build(samples.channels)

    def train(
        self,
        checkpoint: Path,
        metrics: Metrics,
        name: dict[str, str],
        progress: Progress,
    ) -> None:
        """Leave the best epoch in `network`. Each epoch adds `name` and errors to `metrics`."""
        model, at = self._model, _Position()
        saved = load_checkpoint(checkpoint) if checkpoint.exists() else None
        if model.prepare and not saved:
            progress(0, "fetching the pretrained weights")
            model.prepare(self.network)
        # Typed for tensors only, but a module takes the memory format too.
        learner = self.network.to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.network = copy.deepcopy(learner) if model.averaging else learner
        optimiser = torch.optim.Adam(learner.parameters(), model.learning_rate, fused=True)
        best = {}
        if saved:
            at, best = _Position(**saved["position"]), saved["best"]
            learner.load_state_dict(saved["learner"])
            self.network.load_state_dict(saved["average"] or saved["learner"])
            optimiser.load_state_dict(saved["optimiser"])
            metrics.rewind(saved["metrics"])

        def save() -> None:
            state = {
                "position": vars(at),
                "learner": learner.state_dict(),
                "average": self.network.state_dict() if model.averaging else None,
                "best": best,
                "optimiser": optimiser.state_dict(),
                "metrics": metrics.mark(),
            }
            save_checkpoint(checkpoint, state)

        def tell(share: float, text: str) -> None:
            expected = max(at.best_epoch, (_EXPECTED_PATIENCES - 1) * model.patience)
            try:
                progress(
                    (at.epoch + share) / min(expected + model.patience, model.epochs),
                    f"epoch {at.epoch + 1}",
                )
            except Cancelled:
                save()
                raise

        validation = self._samples.draw(self._fold.validation, model.draws, self._generator(0))
        while at.epoch < min(model.epochs, at.best_epoch + model.patience):
            count = self._epoch(learner, optimiser, at, part(tell, 0, 0.9))
            mae, rmse, zeror, trust = self._validate(validation, part(tell, 0.9, 1))
            train_rmse = self.spread * math.sqrt(at.squared_error / count)
            at.epoch, at.batch, at.squared_error = at.epoch + 1, 0, 0
            if (error := mae if model.judged_by == "mae" else rmse) < at.best_error:
                at.best_epoch, at.best_error, at.best_trust = at.epoch, error, trust
                best = copy.deepcopy(self.network.state_dict())
            metrics.append(
                **name,
                epoch=at.epoch,
                train_rmse=train_rmse,
                validation_mae=mae,
                validation_rmse=rmse,
                validation_zeror_rmse=zeror,
            )
            save()
        self.network.load_state_dict(best)
        self.spread *= at.best_trust

    def predict(self, seconds: Mask, progress: Progress) -> Floats:
        """For each of these seconds, the mean prediction over its samples."""
        rows = self._samples.within(seconds)
        return self.mean + self.spread * self._by_second(rows, progress)

    def _epoch(
        self, learner: nn.Module, optimiser: torch.optim.Optimizer, at: _Position, tell: Progress
    ) -> int:
        """Do the rest of the epoch, and return its number of samples."""
        model, samples = self._model, self._samples
        rows = samples.draw(self._fold.train, model.draws, self._generator(at.epoch + 1))
        batches = np.array_split(rows, math.ceil(len(rows) / model.batch))
        averaged, current = (
            [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]
            for network in (self.network, learner)
        )
        learner.train()
        for batch in batches[at.batch :]:
            tell(at.batch / len(batches), "")
            step = at.epoch * len(batches) + at.batch + 1
            self._reseed(step)  # so that dropout is the same after a resume
            error, own_loss = self._losses(learner, batch)
            optimiser.zero_grad()
            (error + own_loss).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            if model.averaging:
                for average, latest in zip(averaged, current, strict=True):
                    average.lerp_(latest, 1 / min(step, model.averaging))
            at.batch += 1
            at.squared_error += error.item() * len(batch)
        return len(rows)

    def _validate(self, rows: Ints, progress: Progress) -> tuple[float, float, float, float]:
        """The MAE, the RMSE, ZeroR's RMSE, and the share of a deviation that is believed."""
        true = self._samples.truth[self._fold.validation] - self.mean
        predicted = self.spread * self._by_second(rows, progress)
        if not np.isfinite(predicted).all():
            raise LabError("Training diverged.", "Try another seed or another model.")
        trust = 1.0
        if self._model.cautious:
            trust = float(np.clip(true @ predicted / (predicted @ predicted + 1e-30), 0, 1))
        errors = trust * predicted - true
        rmse, zeror = (math.sqrt(np.mean(residuals**2)) for residuals in (errors, true))
        return float(abs(errors).mean()), rmse, zeror, trust

    def _by_second(self, rows: Ints, progress: Progress) -> Floats:
        self.network.eval()
        outputs = []
        with torch.no_grad(), mixed_precision(self._device):
            for first in range(0, len(rows), self._model.batch):
                progress(first / len(rows), "testing")
                outputs.append(self.network(self._pictures(rows[first:][: self._model.batch])))
        values = torch.cat(outputs)[:, 0].float().cpu().numpy()
        _, second = np.unique(self._samples.second[rows], return_inverse=True)
        return np.bincount(second, values) / np.bincount(second)

    def _losses(self, learner: nn.Module, rows: Ints) -> tuple[torch.Tensor, torch.Tensor | float]:
        """The mean squared error, and a guided network's own loss."""
        pictures, places = self._pictures(rows), self._samples.places
        with mixed_precision(self._device):
            if places is None:
                outputs, own_loss = learner(pictures), 0.0
            else:
                outputs, own_loss = learner(pictures, torch.as_tensor(places[rows]).to(pictures))
        wanted = torch.from_numpy((self._samples.value[rows] - self.mean) / self.spread)
        return nn.functional.mse_loss(outputs[:, 0].float(), wanted.to(pictures)), own_loss

    def _pictures(self, rows: Ints) -> torch.Tensor:
        pictures = torch.from_numpy(self._samples.pictures(rows)).to(self._device)
        return pictures.permute(0, 3, 1, 2) / 255

    def _generator(self, use: int) -> np.random.Generator:
        return np.random.default_rng([*self._seed, use])

    def _reseed(self, step: int) -> None:
        seed = int(np.random.SeedSequence([*self._seed, step]).generate_state(1)[0])
        if self._device.type == "cpu":  # the general call queues work for each absent GPU
            torch.default_generator.manual_seed(seed)
        else:
            torch.manual_seed(seed)
