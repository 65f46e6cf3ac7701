"""The training loop."""

import copy
import math
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import torch
from accelerate import Accelerator
from timm.utils.model_ema import ModelEmaV3
from torch import nn

from nephoscope.errors import NephoscopeError
from nephoscope.networks.base import SkyNetwork
from nephoscope.training.adapting.hold import Hold
from nephoscope.training.augmentation.plain import UNKNOWN
from nephoscope.training.checkpoint import Checkpoint, Epoch, numbered_as_in_format_1
from nephoscope.training.data.batches import Batch, Examples, as_images
from nephoscope.training.data.feeding import feed
from nephoscope.training.grouped_convolutions import hasten_grouped_convolutions
from nephoscope.training.losses import batch_loss
from nephoscope.training.optimiser import build_optimiser, rate_factor
from nephoscope.training.progress import Progress
from nephoscope.training.recipe import TrainingSettings
from nephoscope.training.validation import validate

#: Of the gradient's norm. A customary value, the same for every method and tuned for none.
GRADIENT_LIMIT = 5.0
#: An earlier epoch is kept over a later one only if it is better by this many `val` images: one or
#: two change sides by chance from epoch to epoch.
CONVINCING_IMAGES = 2.5


class Diverged(NephoscopeError):
    """The loss is no longer a number."""


def merit(epoch: Epoch) -> float | None:
    """The mean of its scores on `val`, by which epochs and learning rates are chosen."""
    scores = [value for name, value in epoch.items() if name.startswith("val_")]
    return sum(scores) / len(scores) if scores else None


class Trainer:
    def __init__(
        self,
        network: SkyNetwork,
        train: Examples,
        val: Examples,
        settings: TrainingSettings,
        accelerator: Accelerator,
        hold: Hold | None = None,
    ) -> None:
        self.hold = hold
        self.train, self.val, self.settings, self.accelerator = train, val, settings, accelerator
        self.network = network.to(accelerator.device, memory_format=network.memory_format)  # type: ignore[call-overload]
        self.average = ModelEmaV3(network) if settings.average else None
        hasten_grouped_convolutions(network)
        self.optimiser = build_optimiser(network, settings)
        self.prepared, self.stepper = accelerator.prepare(network, self.optimiser)
        labels = sorted({train.label_of(sample) for sample in train.samples} - {UNKNOWN})
        self.taught = torch.tensor(labels, dtype=torch.long, device=accelerator.device)
        self.checkpoint = Checkpoint()

    def run(self, path: Path, progress: Progress) -> Iterator[Epoch]:
        """Train, going on from the checkpoint at `path` if there is one; yield each new epoch.

        At the end the network holds the weights that were kept.
        """
        if path.exists():
            self._restore(Checkpoint.load(path))
        history = self.checkpoint.history
        for number in range(len(history) + 1, self.settings.epochs + 1):
            started = time.perf_counter()
            epoch = {"epoch": number, **self._train_epoch(number, progress)}
            judged = self.average.module if self.average else self.network
            epoch |= validate(judged, self.val, self.accelerator.device).scores
            history.append(epoch | {"seconds": round(time.perf_counter() - started, 2)})
            if self._worth_keeping():
                self.checkpoint.kept_epoch = number
                self.checkpoint.states["kept"] = copy.deepcopy(judged.state_dict())
            if self.accelerator.is_main_process:
                self._snapshot().save(path)
            yield history[-1]
        self.accelerator.unwrap_model(self.prepared, keep_fp32_wrapper=False)
        self.network.load_state_dict(self.checkpoint.states["kept"])

    def _worth_keeping(self) -> bool:
        merits = [each for each in map(merit, self.checkpoint.history) if each is not None]
        if self.settings.keep == "last" or not merits:
            return True
        return merits[-1] >= max(merits) - CONVINCING_IMAGES / len(self.val)

    def _train_epoch(self, number: int, progress: Progress) -> Epoch:
        settings, accelerator = self.settings, self.accelerator
        rank, processes = accelerator.process_index, accelerator.num_processes
        self.train.side = self.val.side * (3 if number <= settings.small_epochs else 4) // 4
        draws = self.train.epoch(number, settings, processes)
        draws = draws[rank::processes]
        torch.manual_seed(hash((settings.seed, number, rank)) % (1 << 63))
        # Spent as torch's DataLoader spends it, so that a stored recipe gives the weights it gave.
        torch.empty((), dtype=torch.int64).random_()
        self._enter_training_mode()
        steps = settings.epochs * len(draws)
        totals = torch.zeros(3, device=accelerator.device)
        with closing(feed(self.train, draws, accelerator.device, processes)) as made:
            batches = progress.track(made, len(draws), f"Epoch {number}/{settings.epochs}")
            for step, batch in enumerate(batches, (number - 1) * len(draws)):
                totals += self._step(batch.to(accelerator.device), step, steps)
        loss, right, labelled = accelerator.reduce(totals, "sum").tolist()
        if not math.isfinite(loss):
            raise Diverged(f"Epoch {number} diverged. Lower training.learning_rate.")
        accuracy = {"train_top1": right / labelled} if labelled else {}
        return {"loss": loss / (len(draws) * processes), **accuracy}

    def _enter_training_mode(self) -> None:
        self.prepared.train()
        for part in self.network.children():
            parameters = list(part.parameters())
            if parameters and not any(each.requires_grad for each in parameters):
                part.eval()  # frozen batch norm must not learn either
        if self.hold:  # a few frames' statistics would replace those of every other sky
            for layer in self.network.modules():
                if isinstance(layer, nn.BatchNorm2d):
                    layer.eval()

    def _step(self, batch: Batch, step: int, steps: int) -> torch.Tensor:
        """Gives the loss, the right types and the labelled images."""
        for group in self.optimiser.param_groups:
            group["lr"] = group["peak"] * rate_factor(step, steps, self.settings)
        if self.hold:
            batch, outputs, strayed = self.hold.run_beside(self.prepared, batch, step)
        else:
            outputs, strayed = (
                self.prepared(as_images(batch.pixels), len(batch.masks), batch.weather),
                None,
            )
        loss = batch_loss(outputs, batch, self.settings, self.taught)
        loss = loss if strayed is None else loss + strayed
        if loss.requires_grad:
            self.accelerator.backward(loss)
            self.accelerator.clip_grad_norm_(self.network.parameters(), GRADIENT_LIMIT)
            self.stepper.step()
            self.stepper.zero_grad()
        if self.average:
            span = max(1, min(step / 4, self.settings.average * steps))
            self.average.decay = 1 - 1 / span
            self.average.update(self.network)
        answers = outputs["type"].argmax(1) if "type" in outputs else batch.labels - 1
        known = batch.labels != UNKNOWN
        return torch.stack([loss.detach(), (answers == batch.labels).sum(), known.sum()])

    def _snapshot(self) -> Checkpoint:
        states = self.checkpoint.states
        states["network"] = self.network.state_dict()
        if self.average is not None:
            states["average"] = self.average.module.state_dict()
        for name, parameter in self.network.named_parameters():
            if parameter in self.optimiser.state:
                states[f"optimiser:{name}"] = self.optimiser.state[parameter]
        if scaler := self.accelerator.scaler:
            self.checkpoint.scaler = scaler.state_dict()
        return self.checkpoint

    def _restore(self, checkpoint: Checkpoint) -> None:
        self.checkpoint, states = checkpoint, checkpoint.states
        self.network.load_state_dict(states["network"])
        if self.average is not None:
            self.average.module.load_state_dict(states["average"])
        for number, name in enumerate(numbered_as_in_format_1(self.network, self.settings)):
            if f"optimiser:{number}" in states:
                states[f"optimiser:{name}"] = states.pop(f"optimiser:{number}")
        for name, parameter in self.network.named_parameters():
            if moments := states.get(f"optimiser:{name}"):
                # The fused optimiser walks memory, so each moment needs its parameter's layout.
                self.optimiser.state[parameter] = {
                    key: torch.empty_like(parameter).copy_(each)
                    if each.ndim
                    else each.to(parameter.device)
                    for key, each in moments.items()
                }
        if self.accelerator.scaler and checkpoint.scaler:
            self.accelerator.scaler.load_state_dict(checkpoint.scaler)
