import pytest

from matchwise.faq.guard import RULES, Guard, Proposal
from matchwise.tables.faq.entries import Entry

INK = ["Which ink fits the PX-410 printer?"]
ERROR = ["What does error 502 mean?"]
INSTALL = ["How do I install version 3.1 on a Mac?"]
PHONE = ["How do I replace the battery of an Orbit 6?"]
WHAT = ["What is Notely?"]
SYNC = ["How do I sync Notely with my calendar?"]
CANCEL = ["How do I cancel my order?", "Stop my order"]
INK_ZH = ["PX-410打印机用什么墨盒？"]
CANCEL_ZH = ["怎么取消订单？"]


def objection(query, phrasings, answer=None):
    return Guard(RULES).objections([Proposal(query, Entry("entry", phrasings, answer), phrasings)])[0]


@pytest.mark.parametrize(
    ("query", "phrasings", "kind"),
    [
        ("my px410x has run dry, what do I buy", INK, "number"),
        ("need cartridges for a PX 430 please", INK, "number"),
        ("need cartridges for a QL-410 please", INK, "number"),
        ("need cartridges for the 430 please", INK, "number"),
        ("need cartridges for a PX-430 please", [*INK, "My printer is out of ink"], "number"),
        ("the site keeps throwing a 504 at me", ERROR, "number"),
        ("getting 3.4 to run under macOS", INSTALL, "number"),
        ("my orbit 6s dies by noon, can a new cell go in", PHONE, "number"),
        ("我的PX-430没墨了，应该买哪一种", INK_ZH, "number"),
        ("付款的时候一直报错５０４，是什么原因", ["错误代码502是什么意思"], "number"),
        ("我的小米13电池不行了想换一块", ["小米14怎么换电池"], "number"),
        ("my orbit 6 pro dies by noon, can a new cell go in", PHONE, "name"),
        ("What is Notely Boards?", WHAT, "name"),
        ("tell me about notely boards", WHAT, "name"),
        ("What Is Notely Boards", ["What is Notely Cloud?"], "name"),
        ("can Notely Boards show my meetings", SYNC, "name"),
        ("介绍一下Notely企业版", ["Notely是什么？"], "name"),
        ("云笔记会议是什么", ["什么是云笔记？"], "name"),
        ("云笔记企业版的文件可以导出来吗", ["云笔记怎么导出文件？"], "name"),
        ("Stop cancelling my order", CANCEL, "negation"),
        ("I would like to undo the pending cancellation of my order", CANCEL, "negation"),
        ("How can I keep my order from being cancelled?", CANCEL, "negation"),
        ("I am away for a week, but whatever happens, don't cancel the things I bought", CANCEL, "negation"),
        ("how do I turn off membership renewal", ["How can I renew my membership?"], "negation"),
        ("quit sending me your newsletter", ["Send me the newsletter"], "negation"),
        ("停止取消我的订单", CANCEL_ZH, "negation"),
        ("我下周才回来，你们千万别把我买的东西取消了", CANCEL_ZH, "negation"),
    ],
)
def test_another_code_a_longer_name_or_a_countermand_is_held_back_in_any_wording(query, phrasings, kind):
    assert objection(query, phrasings) == kind


@pytest.mark.parametrize(
    ("query", "phrasings"),
    [
        ("my px410 has run dry, what do I buy", INK),
        ("does cartridge T-29 go in the 410", INK),
        ("the printer from order AB-778 has run dry", INK),
        ("bought the printer for $120 on 3/4/2025 and it ran dry after 150 pages", INK),
        ("since 10:30 the site keeps throwing error 502 at me, 100 times", ERROR),
        ("getting 3.1.4 to run under macOS 14", INSTALL),
        ("my orbit 6 dies after 2 hours, can a new cell go in", PHONE),
        ("still waiting for order B-991 to turn up", ["Where is my order A-123?"]),
        ("sent it back 45 days ago and saw no money", ["Do refunds take 30 days?"]),
        ("订单号AB778买的打印机，用了150天没墨了", INK_ZH),
        ("3月5日花200元买的，想退掉", ["购买7天内可以退货吗"]),
        ("explain what notely does", WHAT),
        ("can my notely account show meetings", SYNC),
        ("In Notely I want to see meetings", SYNC),
        ("Can Notely Show My Meetings", SYNC),
        ("云笔记是干什么用的", ["什么是云笔记？"]),
        ("云笔记最新版的文件可以导出来吗", ["云笔记怎么导出文件？"]),
        ("Spiele Paul McCartney für mich und meine Kinder", ["Spiele bitte Musik von Paul Simon"]),
        ("Stop shipping my order", CANCEL),
        ("I don't want to wait for the thing I bought, so call it off", CANCEL),
        ("please stop sending all these mails to me", ["Why do you send me so many emails?"]),
        ("how do we stop renewing each year", ["I do not want to renew my plan"]),
        ("帮我撤销订单", CANCEL_ZH),
    ],
)
def test_a_customer_s_own_numbers_and_ordinary_words_are_not(query, phrasings):
    assert objection(query, phrasings) is None


def test_the_answer_s_codes_and_names_are_the_entry_s_own():
    declined = ["Why was my card declined?"], "Code D51 means that funds are low."
    assert objection("the till showed D51 and would not take it", *declined) is None
    assert objection("the till showed D14 and would not take it", *declined) == "number"
    assert objection("can Notely Boards show my meetings", SYNC, "Open Notely Boards, and choose Sync.") is None
