"""Tiny random models, a small tokenizer and a few pairs, so that tests run offline and fast."""

import string

import torch
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, BertTokenizer

from matchwise import DCMatchCollator, DCMatchConfig, DCMatchForSequenceClassification, KeywordExtractor

WORDS = """how do i can my the a to is what why where when not reset change close cancel track password account order
parcel refund card pin does it take long cost""".split()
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
DEBERTA_V3 = {"share_att_key": True, "position_buckets": 16, "norm_rel_ebd": "layer_norm", "type_vocab_size": 0}
SIZES = {
    "bert": _BERT,
    "roberta": _BERT,
    "xlm-roberta": _BERT,
    "camembert": _BERT,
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


def tiny_dcmatch(kind="bert", encoder=None, **settings):
    """`encoder` holds overrides for the encoder's config, and `settings` those for the model's."""
    torch.manual_seed(0)
    config = DCMatchConfig(encoder_config=tiny_config(kind, **encoder or {}), **settings)
    return DCMatchForSequenceClassification(config)


def dcmatch_batch(masks=True, padding_side="right", repeats=1):
    extractor = KeywordExtractor() if masks else None
    return DCMatchCollator(tiny_tokenizer(padding_side=padding_side), extractor)(ENGLISH_PAIRS * repeats)


def liven(model):
    """Give a model weights large enough that a wrong mask or position shows, and switch its dropout off."""
    torch.manual_seed(0)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(torch.randn_like(parameter) * 0.15)
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
        for name in ("dropout", "attention_dropout", "drop_prob"):
            if isinstance(getattr(module, name, None), float):
                setattr(module, name, 0.0)
    return model


def save_livened(model, folder, **tokenizer_options):
    liven(model).eval().save_pretrained(folder)
    tiny_tokenizer(**tokenizer_options).save_pretrained(folder)
    return folder


def save_tiny_nli(folder, labels):
    torch.manual_seed(0)
    config = tiny_config(id2label=dict(enumerate(labels)))
    return save_livened(AutoModelForSequenceClassification.from_config(config), folder)


def save_tiny_adapter(folder, base, seed=0, **settings):
    """A DC-Match adapter over the encoder `base`, laid out as a ready matcher's. Returns the unmerged model."""
    # Imported here, since few tests need it and it is slow to load.
    from peft import LoraConfig, get_peft_model

    torch.manual_seed(seed)
    settings = {"id2label": {0: "no_match", 1: "match"}, "keyword_extractor": "pattern"} | settings
    model = DCMatchForSequenceClassification.from_encoder(base, **settings)
    lora = LoraConfig(r=2, target_modules=r"encoder\..*(query|value|dense)(_proj)?")
    lora.modules_to_save = ["classifier", "keyword_scorer"]
    model.name_or_path = str(base)
    adapted = get_peft_model(model, lora)
    with torch.no_grad():
        for parameter in filter(lambda parameter: parameter.requires_grad, adapted.parameters()):
            parameter.copy_((parameter + torch.randn_like(parameter) * 0.3).half())
    adapted.save_pretrained(folder, save_embedding_layers=False)
    model.config.save_pretrained(folder)
    return adapted.eval()


def text_pairs(rows):
    return [(row["text_a"], row["text_b"]) for row in rows]


def gradients(model, batch):
    model.zero_grad()
    output = model(**batch)
    output.loss.backward()
    return output, {name: parameter.grad for name, parameter in model.named_parameters()}


ENGLISH_PAIRS = [
    {"text_a": "how do i reset my password?", "text_b": "change password", "label": 1},
    {"text_a": "why", "text_b": "where is my parcel and when does it take long to track it", "label": 0},
    {"text_a": "can i not cancel order 123", "text_b": "how do i cancel my order", "label": 0},
    {"text_a": "refund card", "text_b": "card refund", "label": 1},
]
CHINESE_PAIRS = [
    {"text_a": "怎么修改密码", "text_b": "如何更改我的账号密码？", "label": 1},
    {"text_a": "我不能取消订单了", "text_b": "怎么取消订单", "label": 0},
    {"text_a": "南京市长江大桥", "text_b": "没有退款", "label": 0},
    {"text_a": "不能注销 pin 12", "text_b": "为什么不能注销", "label": 1},
]
LEXICON = {
    "怎么": [["疑问", "方式"]],
    "如何": [["疑问", "方式"]],
    "修改": [["改变"], ["改良", "文字"]],
    "更改": [["改变"]],
    "密码": [["符号", "秘密"], ["符号", "通信", "秘密"]],
    "取消": [["消除"], ["停做", "消除"]],
    "订单": [["票证", "买"]],
    "不能": [["能够"]],
    "南京": [["地方", "市"]],
    "南京市": [["地方", "市"]],
    "市长": [["人", "官", "市"]],
    "长江": [["水域"]],
    "大桥": [["设施", "路"]],
}
