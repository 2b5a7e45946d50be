import itertools
import random

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from matchwise import MatchwiseError
from matchwise.tables.options import ReadOptions
from matchwise.training.corpus.mining import NgramOverlap, mine_pairs

ACTIONS = ["cancel", "renew", "print", "share", "change", "find"]
THINGS = ["invoice", "ticket", "plan", "order", "card", "booking"]
WORDINGS = ["How do I {} my {}?", "Help me {} the {}", "I want to {} a {}", "Can you {} this {} for me"]
GROUP_OF = {
    wording.format(action, thing): f"{action}_{thing}"
    for action, thing, wording in itertools.product(ACTIONS, THINGS, WORDINGS)
}
QUESTIONS = list(GROUP_OF)
CHAINED = [(a, b) for a, b in itertools.pairwise(QUESTIONS) if GROUP_OF[a] == GROUP_OF[b]]
BY_ID = "".join(f"{question},{group}\n" for question, group in GROUP_OF.items())
FILES = {
    "FAQ ids": "question,faq_id\n" + BY_ID,
    "intents as labels": "text,label\n" + BY_ID,
    "Chinese categories": "问题,类别\n" + BY_ID.replace("_", "的"),
    "shared answers": "question,answer\n" + BY_ID.replace("_", " the "),
    "ids beside their names": "text,label,label_text\n" + "".join(f"{q},{g}1,{g}\n" for q, g in GROUP_OF.items()),
    "ids with no header": BY_ID,
    "pairs": "text_a,text_b\n" + "".join(f"{a},{b}\n" for a, b in CHAINED),
    "pairs labelled as matches": "".join(f"{a},{b},yes\n" for a, b in CHAINED),
}


@pytest.fixture
def mine(write):
    def mine(content, seed=0, dev_share=0.25, **options):
        return mine_pairs(write(content), ReadOptions(**options), seed=seed, dev_share=dev_share)

    return mine


def rows(pairs):
    return list(zip(pairs.text_a, pairs.text_b, pairs.labels, strict=True))


def groups(pairs):
    return {GROUP_OF[text] for text in pairs.text_a + pairs.text_b}


@pytest.mark.parametrize("kind", FILES)
def test_labels_follow_the_groups_and_the_split_keeps_them_whole(mine, kind, caplog):
    train, dev = mine(FILES[kind])
    assert (len(groups(train)), len(groups(dev)), groups(train) & groups(dev)) == (27, 9, set())
    for pairs in (train, dev):
        assert all(label == (GROUP_OF[a] == GROUP_OF[b]) and a != b for a, b, label in rows(pairs))
        assert pairs.labels.count(0) == pairs.labels.count(1)
        assert len({frozenset(row[:2]) for row in rows(pairs)}) == len(pairs)
        assert list(pairs.rows()) == rows(pairs)
    assert "the labels are assumed" in caplog.text


def test_every_given_match_is_kept(mine):
    train, dev = mine(FILES["pairs"], dev_share=0)
    assert (sorted((a, b) for a, b, label in rows(train) if label), dev) == (sorted(CHAINED), None)


@pytest.mark.parametrize("kind", ["FAQ ids", "pairs"])
def test_overlap_does_not_predict_the_label(mine, kind):
    train, _ = mine(FILES[kind], dev_share=0)
    overlap, position = NgramOverlap(QUESTIONS), {text: index for index, text in enumerate(QUESTIONS)}

    def auc(text_b):
        pairs = np.array([(position[a], position[b]) for a, b in zip(train.text_a, text_b, strict=True)])
        return roc_auc_score(train.labels, overlap.of(pairs))

    rng = random.Random(0)
    assert auc([b if label else rng.choice(QUESTIONS) for _, b, label in rows(train)]) > 0.75
    assert auc(train.text_b) == pytest.approx(0.5, abs=0.1)


def test_the_seed_decides(mine):
    assert rows(mine(BY_ID)[0]) == rows(mine(BY_ID)[0]) != rows(mine(BY_ID, seed=1)[0])


@pytest.mark.parametrize("variant", ["pay NOW?", "Pay n\u200bow"])
def test_texts_that_differ_only_in_form_are_never_a_non_match(mine, variant):
    train, _ = mine(f"text_a,text_b\nPay now,Settle up\n{variant},Send money\n退货,我要退货\n", dev_share=0)
    assert [("退" in a) != ("退" in b) for a, b, _ in rows(train)] == [label == 0 for label in train.labels]


def test_the_smallest_file_that_can_be_split(mine):
    train, dev = mine("question,faq_id\nPay now,1\nSettle up,1\nGo back,2\nReturn it,2\nLone one,3\nOther one,4\n")
    assert sorted(train.labels) == sorted(dev.labels) == [0, 1]


def test_neighbours_are_the_nearest_outside_the_group():
    overlap = NgramOverlap(["怎么修改密码", "如何修改密码", "怎么修改地址", "订单在哪里", "我的订单在哪"])
    assert overlap.neighbours(np.array([0, 0, 1, 2, 3]), 1).tolist() == [[0, 2], [1, 2], [2, 0], [3, 4], [4, 3]]


def test_flags_name_the_question_and_its_id(mine):
    content = "asked,topic,reply\n" + BY_ID.replace("\n", ",See the help page\n")
    assert len(groups(mine(content, dev_share=0, text_columns="asked", label_column="topic")[0])) == 36


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text_a,text_b,label\nHi,Hello,1\nHi,Bye,0\n", "line 3: this pair is not labelled as a match"),
        ("text_a,text_b,label\nHi,Hello,1\nHi,Bye,\n", "line 3: this pair is unlabelled"),
        ("text_a,text_b\nHi,Hello\nHello,Hey\n", "needs 4 groups of texts, 2 of them with a match, but found 1 and 1"),
        ("question,faq_id\nHi,1\nBye,2\nPay,3\nGo,4\n", "but found 4 and 0"),
        ("question,faq_id\nHi,1\nhi!,2\n", "line 3: the question has the id '2', but '1' on line 2"),
        ("question,faq_id\nHi,1\nBye,\n", "line 3: the FAQ id in column 'faq_id' is empty"),
        ("question,faq_id\nHi,1\nBye,-1\n", "line 3: the FAQ id in column 'faq_id' is '-1', which stands for none"),
        ("question,faq_id\nHi,1\nBye,NULL\n", "is 'NULL', which stands for none"),
        ("question,intent,group\nHi,a,1\nBye,b,1\n", "each of 'intent', 'group' could hold the FAQ id"),
        ("id,question\n1,Hi there\n2,Bye now\n", "no column holds the FAQ id"),
    ],
)
def test_refusals(mine, content, message):
    with pytest.raises(MatchwiseError, match=message):
        mine(content)
