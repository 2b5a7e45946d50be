"""A small shop's FAQ, in words that its tiny embedder knows."""

import csv
import re
from dataclasses import replace

import torch
from tiny import SPECIAL, tiny_config
from transformers import AutoModel, BertTokenizer

from matchwise.faq.calibration import FAQCalibration
from matchwise.faq.store import Store

_PHRASINGS = {
    "cancel_order": ["cancel my order", "how do i cancel the order", "can i cancel a order"],
    "track_parcel": ["where is my parcel", "track the parcel", "how do i track a parcel"],
    "reset_password": ["reset my password", "how do i reset the password", "password reset"],
    "close_account": ["close my account", "can i close the account", "how to close a account"],
    "refund_time": ["when is my refund", "how long does a refund take", "refund take long"],
    "change_pin": ["change my pin", "how do i change the pin", "can i change a card pin"],
    "card_cost": ["what does the card cost", "cost of a card", "does my card cost"],
    "opening_hours": ["opening hours", "are you open today", "which hours are you open"],
    "gift_voucher": ["buy a gift voucher", "do you sell vouchers", "gift vouchers"],
    "spare_filter": ["filter for model XK-250", "XK-250 spare filter", "replace the filter of my XK-250"],
}
ENTRIES = [{"id": id, "questions": questions, "answer": f"About {id}."} for id, questions in _PHRASINGS.items()]
IN_SCOPE = [
    (form.format(question), id)
    for id, questions in _PHRASINGS.items()
    for question in questions
    for form in ("please {}", "{} now", "help, {}")
]
OUT_OF_SCOPE = [
    (text, None) for text in ("zebra jump", "jazz music", "fix my bumpy bike", "quiz night", "kiwi jam", "sixty yaks")
]


def write_csv(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def answer_by_score(folder, least=0.6):
    """Sets thresholds that outlive a rebuild. A random embedder's own would answer some unrelated queries."""
    with Store(folder).changing() as stored:
        replace(FAQCalibration.read(stored), match=0.0, no_match=least, source="queries").write(stored)


def save_shop_embedder(folder):
    """A random bag of the shop's words, so that texts that share some are near. Other words count for nothing."""
    words = sorted(
        {word for questions in _PHRASINGS.values() for word in re.findall(r"\w+", " ".join(questions).lower())}
    )
    words += ["printer", "printing", "book", "tables", "bike", "bikes", "rent", "rental", "kayak", "canoe", "hire"]
    vocabulary = {token: index for index, token in enumerate([*SPECIAL, *words, "2", "6"])}
    torch.manual_seed(0)
    model = AutoModel.from_config(tiny_config(vocab_size=len(vocabulary), num_hidden_layers=1))
    with torch.no_grad():
        model.embeddings.word_embeddings.weight[: len(SPECIAL)] = 0
        model.embeddings.position_embeddings.weight.zero_()
        model.embeddings.token_type_embeddings.weight.zero_()
    model.save_pretrained(folder)
    BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return folder
