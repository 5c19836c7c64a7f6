"""PDD-ET's recurrent networks. Importing this module imports PyTorch."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

_CELLS = {"lstm": nn.LSTMCell, "gru": nn.GRUCell, "stacked_lstm": nn.LSTMCell}
_OPTIMIZERS = {"adam": torch.optim.Adam, "sgd": torch.optim.SGD}
_LOSSES = {"mse": nn.functional.mse_loss, "mae": nn.functional.l1_loss}


@dataclass
class Network:
    """Reads a row as a sequence of one step, and regresses on its class's indicator.

    A stacked LSTM is recurrent in every hidden layer; the others in the first, with dense layers
    above. All randomness comes from `seed`, so PyTorch's global generator is left alone.
    """

    kind: str
    seed: int
    n_layers: int
    n_units: int
    epochs: int
    batch_size: int
    learning_rate: float
    dropout: float
    optimizer: str
    loss: str

    def fit(self, X: NDArray[np.float64], targets: NDArray[np.float64]) -> Self:
        """Train on `targets`, of rows by classes."""
        generator = torch.Generator().manual_seed(self.seed)
        self._layers = self._build(X.shape[1], targets.shape[1], generator)
        rows, goals = (torch.tensor(array, dtype=torch.float32) for array in (X, targets))
        optimizer = _OPTIMIZERS[self.optimizer](
            self._layers.parameters(), lr=self.learning_rate, fused=True
        )
        losses = [_LOSSES[name] for name in self.loss.split("+")]
        with torch.enable_grad():
            for _ in range(self.epochs):
                for batch in torch.randperm(len(rows), generator=generator).split(self.batch_size):
                    optimizer.zero_grad()
                    outputs = self._forward(rows[batch], generator)
                    torch.autograd.backward([loss(outputs, goals[batch]) for loss in losses])
                    optimizer.step()
        # In float64, a row's answer does not depend on the rows that it comes with.
        self._layers.zero_grad()
        self._layers.double()
        return self

    def predict(self, X: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return each class's fitted indicator."""
        with torch.no_grad():
            return self._forward(torch.tensor(X), None).numpy()

    def _build(self, n_inputs: int, n_outputs: int, generator: Any) -> Any:
        n_recurrent = self.n_layers if self.kind == "stacked_lstm" else 1
        kinds = [_CELLS[self.kind]] * n_recurrent + [nn.Linear] * (self.n_layers - n_recurrent + 1)
        sizes = [n_inputs, *[self.n_units] * self.n_layers, n_outputs]
        layers = nn.ModuleList(map(nn.utils.skip_init, kinds, sizes, sizes[1:]))
        for depth, layer in enumerate(layers):
            # Half-open gates pass on a quarter of the signal, which would fade out of a stack.
            gain = 4.0 if 0 < depth < n_recurrent else 1.0
            for name, parameter in layer.named_parameters():
                if "bias" in name:
                    nn.init.zeros_(parameter)
                else:
                    nn.init.normal_(parameter, std=gain / sizes[depth] ** 0.5, generator=generator)
        return layers

    def _forward(self, rows: Any, dropout_generator: Any) -> Any:
        for layer in self._layers[:-1]:
            rows = layer(rows)
            if isinstance(layer, nn.LSTMCell):
                rows = rows[0]
            elif isinstance(layer, nn.Linear):
                rows = rows.relu()
            if dropout_generator is not None:
                kept = torch.rand(rows.shape, generator=dropout_generator) >= self.dropout
                rows = rows * kept / (1 - self.dropout)
        return self._layers[-1](rows).softmax(dim=1)
