import io

import pytest

from matchwise import MatchwiseError
from matchwise.tables.formats.sources import open_text

CSV = "text_a,text_b,label\nCancel my plan,End the plan,1\n如何开发票,怎样退货,0\n"


def decoded(content, encoding=None):
    return "".join(open_text(io.BytesIO(content), "pairs.csv", encoding).lines())


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("It doesn’t work", "cp1252"),  # These bytes are valid GB18030 too.
        ("Two cafés", "cp1252"),
        ("It is “”odd”” here", "cp1252"),
        ("Pay £5 or €6", "cp1252"),
        ("Is 支付宝 accepted? 可以用支付宝付款吗", "gb18030"),
        ("帳號被鎖定了怎麼辦", "gb18030"),
        ("怎麼修改密碼,我的訂單在哪裡", "big5"),
        ("パスワードを変更するには,注文はどこですか", "cp932"),
        ("비밀번호를 어떻게 바꾸나요,주문은 어디에 있나요", "euc-kr"),
        ("비밀번호를 어떻게 바꾸나요,결제 됬나요", "cp949"),
        ("Где моя посылка,Закрыть счёт", "cp1251"),
        *(
            (text, "utf-8")
            for text in ["да", "10 µΩ", "α²", "thương", "«é»", "BMW 是什么", "\x1b[31m", "退货\x01换货", "\ufeffa"]
        ),
    ],
)
@pytest.mark.parametrize("rows_before", [0, 5000])
def test_one_row_tells_the_encoding(text, encoding, rows_before):
    content = "text_a,text_b\n" + "plain words,more words\n" * rows_before + f"{text},other words\n"
    assert decoded(content.encode(encoding)) == content


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030", "utf-16-le", "utf-16"])
@pytest.mark.parametrize("shift", range(3))
def test_a_sample_that_ends_within_a_character_does_no_harm(encoding, shift):
    content = "a" * shift + "我的订单在哪里，怎么申请退款" * 3000 + "\n"
    assert decoded(("text\n" * 20 + content).encode(encoding)).endswith(content)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32"])
@pytest.mark.parametrize("content", ["上海\n上班\n", "退款"])
def test_a_byte_order_mark_is_enough(encoding, content):
    assert decoded(content.encode(encoding)) == content


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CSV.encode()[:-4], "line 3: the bytes here"),
        (CSV.encode("utf-16")[:-1], "line 3: the bytes here are not valid utf-16"),
        (CSV.encode() * 20_000 + b"\xff", "line 60001: the bytes here"),
        ("a,b\nIt’s late,x\n".encode() + "Two cafés,It’s “odd”\n".encode("cp1252") * 9, "line 3: .*mixes encodings"),
        ("a,b\nTwo cafés,x\n".encode("cp1252") + "Pay £5,y\n".encode(), "line 2: .*mixes encodings"),
        ("怎么申请退款\n".encode() + "我的订单在哪里\n".encode("gb18030") * 9, "line 2: .*mixes encodings"),
        (bytes(range(256)), "not a text file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_does_not_decode_to_its_end_is_refused(content, message):
    with pytest.raises(MatchwiseError, match=f"pairs.csv, .*{message}.*--encoding"):
        decoded(content)


@pytest.mark.parametrize(
    ("text", "written", "named"),
    [
        ("Is 支付宝 accepted?\n", "gbk", "GBK"),
        ("怎么退货\x01如何退货\x011", "gb18030", "gb18030"),
        ("運費是€5嗎\n", "cp950", "cp950"),
        ("Zażółć\n", "cp1250", "cp1250"),
        (CSV, "utf-8-sig", "utf8"),
        (CSV, "utf-8", "utf-8-sig"),
    ],
)
def test_a_named_encoding_is_used(text, written, named):
    assert decoded(text.encode(written), named) == text


@pytest.mark.parametrize(("named", "line"), [("utf-8", 3), ("utf-16", 1)])
def test_a_named_encoding_must_fit(named, line):
    with pytest.raises(MatchwiseError, match=f"line {line}: the bytes here are not valid {named}"):
        decoded(CSV.encode("gb18030"), named)
