"""Tiny real encoders with random weights, saved as their publishers save theirs."""

import io

import torch
import transformers
from corpus import ROWS

CHARACTERS = sorted(
    {*"".join(text for text, _ in ROWS).lower(), *"abcdefghijklmnopqrstuvwxyz"} - {" "}
)
SIZES = {
    "hidden_size": 32,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
    "intermediate_size": 64,
}
KINDS = {
    "bert": transformers.BertConfig,
    "ernie-1": lambda **sizes: transformers.ErnieConfig(
        hidden_act="relu", max_position_embeddings=513, use_task_id=False, **sizes
    ),
    "ernie-3": lambda **sizes: transformers.ErnieConfig(
        max_position_embeddings=2048,
        use_task_id=True,
        task_type_vocab_size=3,
        type_vocab_size=4,
        **sizes,
    ),
    "roberta": lambda **sizes: transformers.RobertaConfig(
        max_position_embeddings=18, pad_token_id=0, tokenizer_class="BertTokenizer", **sizes
    ),
    "albert": lambda **sizes: transformers.AlbertConfig(
        embedding_size=16, tokenizer_class="BertTokenizer", **sizes
    ),
    "roformer": transformers.RoFormerConfig,
    "roformer-by-character": lambda **sizes: transformers.RoFormerConfig(
        tokenizer_class="BertTokenizer", **sizes
    ),
    "longformer": lambda **sizes: transformers.LongformerConfig(
        attention_window=8, pad_token_id=0, tokenizer_class="BertTokenizer", **sizes
    ),
}


def make_encoder(folder, kind="bert", *, capitals=False, **sizes):
    special = ["[PAD]", "[CLS]", "[SEP]", "[MASK]", "[UNK]"]  # ERNIE's order, not BERT's
    letters = [chr(code) for code in range(ord("A"), ord("Z") + 1)] * capitals
    latin = [f"##{c}" for c in (*CHARACTERS, *letters) if c.isascii() and c.isalnum()]
    vocabulary = [*special, *CHARACTERS, *letters, *latin]
    config = KINDS[kind](vocab_size=len(vocabulary), **SIZES | sizes)
    torch.manual_seed(0)
    model = transformers.AutoModel.from_config(config)
    config.save_pretrained(folder)
    if kind.startswith("ernie"):
        weights = {f"ernie.{name}": weight for name, weight in model.state_dict().items()}
        torch.save(weights, folder / "pytorch_model.bin")
    else:
        model.half().save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(vocabulary) + "\n", "utf-8")
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": false}')
    return folder


def make_sentencepiece_encoder(folder):
    """An XLM-RoBERTa whose only tokenizer file is sentencepiece's own."""
    import sentencepiece

    pieces = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(text.lower() for text, _ in ROWS),
        model_writer=pieces,
        vocab_size=len(CHARACTERS) + 50,
        hard_vocab_limit=False,
        character_coverage=1,
        num_threads=1,
        minloglevel=2,
    )
    torch.manual_seed(0)
    config = transformers.XLMRobertaConfig(vocab_size=len(CHARACTERS) + 60, **SIZES)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    (folder / "sentencepiece.bpe.model").write_bytes(pieces.getvalue())
    return folder
