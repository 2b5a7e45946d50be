from functools import cache
from random import Random

import pytest

from matchwise.augmentation.near_misses.generator import build_editors
from matchwise.augmentation.near_misses.sentences import EditableText
from matchwise.augmentation.near_misses.substitutions import NOUN_TAGS, CorpusWords, read_table


@cache
def editors(language):
    return build_editors([], language, {})


def edits(kind, text):
    language = "en" if text.isascii() else "zh"
    sentence, random = EditableText(text, language), Random(0)
    return {edit.text for _ in range(150) for editor in editors(language)[kind] for edit in editor(sentence, random)}


@pytest.mark.parametrize(
    ("kind", "text", "edited"),
    [
        ("negation", "Why does my phone ring?", "Why doesn't my phone ring?"),
        ("negation", "Why can't I log in?", "Why can I log in?"),
        ("negation", "孕妇可以吃什么", "孕妇不能吃什么"),
        ("antonym", "How do I enable cookies?", "How do I disable cookies?"),
        ("antonym", "Is it an expensive city?", "Is it a cheap city?"),
        ("antonym", "怎么开通短信提醒", "怎么关闭短信提醒"),
        ("number", "Can I stay for 30 days?", "Can I stay for 60 days?"),
        ("number", "Who won on the 21st?", "Who won on the 22nd?"),
        ("number", "周一有票吗", "周五有票吗"),
        ("name", "Is Paris safe?", "Is Rome safe?"),
        ("name", "杭州有地铁吗", "成都有地铁吗"),
        ("subject", "Why do dogs snore?", "Why do cats snore?"),
        ("subject", "冰箱怎么清洗", "空调怎么清洗"),
        ("role", "How do I convert miles to meters?", "How do I convert meters to miles?"),
        ("role", "从北京到上海的机票", "从上海到北京的机票"),
        ("question", "Where was tea discovered?", "When was tea discovered?"),
        ("question", "怎么修改密码", "为什么要修改密码"),
        ("synonym", "How do I fix a tap?", "How do I repair a tap?"),
        ("format", "Can I stay for 3 days?", "Can I stay for three days?"),
        ("synonym", "这里可以停车吗", "这里能不能停车"),
        ("format", "发烧3天了", "发烧三天了"),
        ("format", "二十五岁能考吗", "25岁能考吗"),
        ("format", "Is 2,500 euros enough?", "Is 2500 euros enough?"),
        ("format", "What's a co-op?", "Whats a co-op?"),
        ("role", "Why is Krishna loyal to Arjun?", "Why is Arjun loyal to Krishna?"),
        ("role", "Can a dog bite an elephant?", "Can an elephant bite a dog?"),
        ("reorder", "Which actors or musicians teach?", "Which musicians or actors teach?"),
        ("reorder", "How do I fly from Oslo to Rome?", "How do I fly to Rome from Oslo?"),
        ("reorder", "绿茶和红茶有什么区别", "红茶和绿茶有什么区别"),
        ("typo", "Where is my parcel?", "Where is my pacrel?"),
        ("typo", "无法登录", "无法登陆"),
        ("politeness", "Where is my parcel?", "Hello, where is my parcel?"),
        ("politeness", "怎么退货", "请问怎么退货"),
        ("format", "Where is my parcel?", "where is my parcel"),
        ("format", "怎么退货", "怎么退货？"),
    ],
)
def test_makes_the_edit(kind, text, edited):
    assert edited in edits(kind, text)


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("negation", "Can I swim here?"),
        ("negation", "这里能不能停车"),
        ("antonym", "Is tea good or bad?"),
        ("antonym", "Where is the book?"),
        ("antonym", "大家好"),
        ("role", "What is the distance from Oslo to Rome?"),
        ("role", "从北京到上海有多远"),
        ("synonym", "Define the word movie"),
        ("typo", "登录的拼音"),
        ("reorder", "Is tea better than coffee?"),
        ("number", "第13.5版"),
        ("role", "Which actors or musicians teach?"),
        ("role", "What is the height of a mountain?"),
        ("role", "How Can I Get Marks?"),
        ("role", "Can I mix bleach with vinegar?"),
        ("role", "Is Delhi near Agra?"),
        ("reorder", "She lives near Paris and London is far"),
        ("reorder", "Name the cats and dogs respectively"),
    ],
)
def test_leaves_a_text_where_the_label_would_be_wrong(kind, text):
    assert edits(kind, text) == set()


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("name", ["antonyms", "numbers", "names", "subjects"])
def test_no_swap_is_listed_as_both_keeping_and_breaking(language, name):
    def swaps(name):
        return {(word, new.lower()) for word, choices in read_table(language, name).items() for new in choices.words}

    assert not swaps(name) & swaps("synonyms")


@pytest.mark.parametrize(
    ("text", "number"),
    [("等了2-3天", "2-3"), ("要1,500元", "1,500"), ("Is RTX 3000 fast", "3000"), ("Is it 7 plus", "7")],
)
def test_a_number_in_a_name_or_a_range_keeps_its_spelling(text, number):
    found = edits("format", text)
    assert found and all(number in edited.replace("，", ",") or number.replace(",", "") in edited for edited in found)


def test_a_corpus_noun_is_replaced_by_others_of_its_slot_but_no_synonym():
    nouns = ["movie", "film", "kettle", "carpet", "ladder", "thing"]
    sentences = [EditableText(f"Where is the {noun}?", "en") for noun in nouns]
    corpus, random = CorpusWords(sentences, "en", read_table("en", "synonyms")), Random(0)

    edited = {edit.text for _ in range(50) for edit in corpus.swap(NOUN_TAGS, sentences[0], random)}

    assert edited == {"Where is the kettle?", "Where is the carpet?", "Where is the ladder?"}
