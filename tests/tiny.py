"""Tiny random encoders and a small tokenizer, so that tests run offline and fast."""

import string

import torch
from transformers import AutoConfig, AutoModel, BertTokenizer

WORDS = """how do i can my the a to is what why where when not reset change close cancel track password account order
parcel refund card pin does it take long cost""".split()  # noqa: SIM905
CHINESE = "怎么如何为什修更改密码注销账号取消订单退款不没有能我的了吗南京市长江大桥"
SPECIAL = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]"]
CHARACTERS = string.ascii_lowercase + string.digits
VOCABULARY = list(
    dict.fromkeys([*SPECIAL, *WORDS, *CHARACTERS, *(f"##{c}" for c in CHARACTERS), *"?.,'!？，", *CHINESE])
)
MAX_POSITIONS = 66

_COMMON = {"vocab_size": len(VOCABULARY), "pad_token_id": SPECIAL.index("[PAD]")}
_BERT = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 48,
    "max_position_embeddings": MAX_POSITIONS,
}
_MODERN_IDS = {"bos_token_id": 2, "cls_token_id": 2, "eos_token_id": 3, "sep_token_id": 3}
SIZES = {
    "bert": _BERT,
    "roberta": _BERT,
    "xlm-roberta": _BERT,
    "albert": {**_BERT, "embedding_size": 16},
    "electra": {**_BERT, "embedding_size": 16},
    "distilbert": {"dim": 32, "n_layers": 2, "n_heads": 4, "hidden_dim": 48, "max_position_embeddings": MAX_POSITIONS},
    "deberta": {**_BERT, "relative_attention": True, "pos_att_type": ["p2c", "c2p"], "position_biased_input": False},
    "deberta-v2": {**_BERT, "relative_attention": True, "pos_att_type": ["p2c", "c2p"], "position_biased_input": False},
    "mpnet": _BERT,
    "funnel": {"d_model": 32, "n_head": 4, "d_head": 8, "d_inner": 48, "block_sizes": [1, 1], "num_decoder_layers": 1},
    "modernbert": {**_BERT, **_MODERN_IDS, "local_attention": 8},
}


def tiny_tokenizer(**options):
    return BertTokenizer(vocab={token: index for index, token in enumerate(VOCABULARY)}, **options)


def tiny_config(kind="bert", **overrides):
    config = AutoConfig.for_model(kind, **{**_COMMON, **SIZES[kind], **overrides})
    if kind == "funnel":
        config.architectures = ["FunnelModel"]
    return config


def save_tiny_encoder(folder, kind="bert", **overrides):
    torch.manual_seed(0)
    AutoModel.from_config(tiny_config(kind, **overrides)).save_pretrained(folder)
    tiny_tokenizer().save_pretrained(folder)
    return folder
