"""Real models with random weights: at full size for the race, and tiny for the tests."""

from collections.abc import Callable
from typing import Any

import torch
import transformers

_TINY = {"vocab_size": 211, "num_hidden_layers": 2, "num_attention_heads": 4, "hidden_size": 64}


def _gpt2(tiny: bool, dropout: float) -> Any:
    rates = dict.fromkeys(("resid_pdrop", "embd_pdrop", "attn_pdrop"), dropout)
    sizes = {**_TINY, "bos_token_id": 0, "eos_token_id": 0} if tiny else {}
    return transformers.GPT2LMHeadModel(transformers.GPT2Config(use_cache=False, **rates, **sizes))


def _bert(tiny: bool, dropout: float) -> Any:
    rates = dict.fromkeys(("hidden_dropout_prob", "attention_probs_dropout_prob"), dropout)
    sizes = {**_TINY, "intermediate_size": 128} if tiny else {}
    return transformers.BertForMaskedLM(transformers.BertConfig(**rates, **sizes))


def _llama(tiny: bool, dropout: float) -> Any:
    """It has no dropout. The full one has 270 million parameters."""
    sizes = {**_TINY, "intermediate_size": 160, "num_key_value_heads": 2}
    if not tiny:
        sizes = {
            **{"vocab_size": 32000, "num_hidden_layers": 16, "hidden_size": 1024},
            **{"intermediate_size": 3328, "num_attention_heads": 16, "num_key_value_heads": 4},
        }
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(use_cache=False, **sizes))


TRANSFORMERS: dict[str, Callable[[bool, float], Any]] = {
    "gpt2": _gpt2,
    "bert": _bert,
    "llama": _llama,
}


def tokens_for(model: Any, batch: int, length: int) -> torch.Tensor:
    return torch.randint(model.config.vocab_size, (batch, length), device=model.device)
