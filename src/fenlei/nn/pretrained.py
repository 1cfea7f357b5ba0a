"""A Hugging Face encoder as an embedder, whose frozen lower layers can be run on their own."""

from typing import Any

import torch
from torch import Tensor, nn

from fenlei.nn.network import Embedder


class _LowerLayersDone(Exception):
    """Carries their output out of the encoder's own `forward`."""


class PretrainedEmbedder(Embedder):
    """`frozen_layers` above 0 freezes the embeddings and that many layers, without dropout."""

    def __init__(self, model: Any, frozen_layers: int) -> None:
        super().__init__()
        if getattr(model, "pooler", None) is not None:
            model.pooler = None  # our own poolers take its place
        self.model = model
        self.dim = model.config.hidden_size
        self._pad_id = model.config.pad_token_id or 0
        self._stack = layer_stack(model)
        self.frozen_layers = frozen_layers
        if frozen_layers:
            model.requires_grad_(False)
            self._layers[frozen_layers:].requires_grad_(True)

    @property
    def _layers(self) -> nn.ModuleList:
        return self.model.get_submodule(self._stack)

    def train(self, mode: bool = True) -> "PretrainedEmbedder":
        super().train(mode and not self.frozen_layers)
        if self.frozen_layers:
            self._layers[self.frozen_layers :].train(mode)
        return self

    def forward(self, token_ids: Tensor, mask: Tensor) -> Tensor:
        """(batch, tokens, 1) → (batch, tokens, dim)."""
        ids = token_ids.flatten(1).masked_fill(~mask, self._pad_id)
        return self.model(input_ids=ids, attention_mask=mask.long())[0]

    @torch.no_grad()
    def lower(self, token_ids: Tensor, mask: Tensor) -> Tensor:
        """The output of the frozen layers, (batch, tokens, dim)."""
        if self.frozen_layers == len(self._layers):
            return self(token_ids, mask)

        def stop(_: nn.Module, inputs: tuple[Any, ...]) -> None:
            raise _LowerLayersDone(*inputs[:1])

        with self._layers[self.frozen_layers].register_forward_pre_hook(stop):
            try:
                return self(token_ids, mask)
            except _LowerLayersDone as done:
                return done.args[0]

    def upper(self, token_ids: Tensor, mask: Tensor, lower: Tensor) -> Tensor:
        """`forward`, given what `lower` returned.

        The encoder runs with only its upper layers in place, so it still builds its own masks.
        """
        layers = self._layers
        if self.frozen_layers == len(layers):
            return lower
        rest = layers[self.frozen_layers :]
        self.model.set_submodule(self._stack, rest)
        try:
            with rest[0].register_forward_pre_hook(lambda _, inputs: (lower, *inputs[1:])):
                return self(token_ids, mask)
        finally:
            self.model.set_submodule(self._stack, layers)

    @torch.no_grad()
    def can_split(self) -> bool:
        """Whether `upper` of `lower` is `forward`, which fails where layers know their number."""
        if not self.frozen_layers:
            return False
        self.eval()
        token_ids = torch.arange(5, 17, device=self.model.device).reshape(2, 6, 1)
        mask = token_ids[..., 0] < 15
        try:
            split = self.upper(token_ids, mask, self.lower(token_ids, mask))
        except (IndexError, TypeError, RuntimeError):
            return False
        return torch.allclose(split[mask], self(token_ids, mask)[mask], atol=1e-4)


def layer_stack(model: Any) -> str:
    """The name of the encoder's list of layers; empty if it has none, as ALBERT shares one."""
    count = model.config.num_hidden_layers
    for name, module in model.named_modules():
        if isinstance(module, nn.ModuleList) and len(module) == count:
            return name
    return ""
