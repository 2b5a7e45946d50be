import json

import pytest
from markdown_it import MarkdownIt

from matchwise import MatchwiseError, read_faq

PAY, BY_CARD = "How can I pay?", "By card, or in cash."
LATE, ON_ITS_WAY = "Where is my parcel?", "It is on its way."
BOTH = [(PAY, BY_CARD), (LATE, ON_ITS_WAY)]


def pairs(entries):
    return [(question, entry.answer) for entry in entries for question in entry.questions]


def both(template, before="", after=""):
    return before + "".join(template.format(q=q, a=a, n=n) for n, (q, a) in enumerate(BOTH, 1)) + after


def json_ld(*items):
    questions = [{"@type": "Question", "name": q, "acceptedAnswer": {"@type": "Answer", "text": a}} for q, a in items]
    graph = {"@graph": [{"@type": "WebSite", "name": "Shop"}, {"@type": "FAQPage", "mainEntity": questions}]}
    return f'<script type="application/ld+json">{json.dumps(graph)}</script>'


@pytest.mark.parametrize(
    "content",
    [
        both("Q{n}: {q}\nA{n}: {a}\n\n"),
        both("Q:\t{q}\nA:\t{a}\n"),
        both("Question {n}:\n{q}\nAnswer {n}:\n{a}\n-----\n"),
        both("{n}. Q. {q}\r\n   A. {a}\r\n"),
        both("问：{q}答：{a}\n"),
        both("**Q:** {q}\n\n**A:** {a}\n\n"),
        both("### Q{n}: {q}\n\nA: {a}\n\n", "# Help\n\n"),
        both("### {n}. {q} {{#q{n}}}\n{a}\n\n---\n", "---\ntitle: Help\nlayout: page\n---\n## Orders\n"),
        both("{q}\n===\n\n{a}\n\n"),
        both("**{q}**\n{a}\n\n", "# Help\n"),
        both("{q}\n\n{a}\n\n", "## Orders\n\n"),
        both("<details>\n<summary><b>{q}</b></summary>\n\n{a}\n\n</details>\n\n", "# Help\n\n"),
        both("<h2>{q}</h2>\n<p>{a}\n"),
        both("<h2>{q}<a class=headerlink href=#{n}>¶</a></h2>{a}").encode("utf-16"),
        both(
            "<details><summary><h3>{q}</h3></summary>{a}</details>", "<details><summary>Orders</summary>", "</details>"
        ),
        both("<dt>{q}<dd>{a}", "<!doctype html><dl>", "</dl>"),
        both("<li><div><button aria-expanded=false>{q} <span>+</span></button></div><div hidden>{a}</div>", "<ul>"),
        both("<p><strong>{q}</strong><br>{a}</p>"),
        both("<tr><td><h3>{q}</h3><tr><td><td>{a}", '<?xml version="1.0"?><html><table>'),
        both("<button class=accordion>{q}</button><div>{a}</div>", "<h2>Help</h2>"),
        both("<div><div class=q>{n}、{q}</div><div class=a>{a}</div></div>"),
        both("<tr><td>{q}<td>{a}", "<h1>Help</h1><table><tr><th>Question<th>Answer"),
        both("{n}. {q}\n答：{a}\n\n"),
        both("{n}. **{q}** {a}\n", "# Help\n"),
        both("## {q}\n{a}\n").replace(" ", "\N{NO-BREAK SPACE}"),
        both("<p>Q: {q}</p><p>A: {a}</p>"),
        both("<div><header><h3>{q}</h3></header>{a}</div>", "<form><h1>Help</h1>", "</form>"),
        both("<details><summary>{q}<i class=material-icons>add</i></summary>{a}<a href=#top>Back</a></details>"),
        both("<h2>{q}<a><span class=sr-only>Link</span></a></h2>{a}<img src='data:image/png;base64,AA'>"),
        both("<h2>{q}</h2>{a}<form><label>Useful?</label><select><option>Yes</select></form>").replace(" I", "<br>I"),
        both("## {q}\n{a} <!-- ask\nAnn -->\n"),
        json_ld(*((question, f"&lt;p&gt;{answer}&lt;/p&gt;") for question, answer in BOTH)),
        json_ld(*BOTH),
        json_ld((PAY, f"<p>{BY_CARD}</p>")) + both("<h2>{q}</h2><p>{a}</p>"),
        both(
            "<div itemscope itemtype='https://schema.org/Question'><b itemprop=name>{q}</b><div itemscope "
            "itemprop=acceptedAnswer><i itemprop=name>Ann</i><div itemprop=text>{a}</div></div></div>"
        ),
    ],
)
def test_each_way_to_write_a_page_gives_the_same_entries(write, caplog, content):
    assert pairs(read_faq(write(content))) == BOTH
    assert "WARNING" not in caplog.text


SITE = """<!DOCTYPE html><html><head><title>Help</title><style>h3 { color: red }</style></head>
<body class="has-sidebar cookie-consent-given"><div id="cookie-banner"><h2>May we use cookies?</h2><p>Yum.</div>
<header><h1>Shop</h1><nav><a href="/">Home</a></nav></header>
<h1>How can we help?</h1>
<p>Browse the topics below.</p>
<section id="cookies"><h2>Shipping</h2>
<div class="item"><div><h3>How long does it take?</h3></div><div><p>See <a href="/t">the times</a> &amp; fees:
<table><tr><th>Zone<th>Days<tr><td>EU<td>3</table><!-- check this --></div></div>
<div class="item"><h3>Lost parcels</h3><ol><li>Wait.<li>Write to <code>help_desk</code>.</ol><h4>Abroad</h4><p>Call us.
<button>Yes</button></div>
<div class="promo">Ten percent off today!</div></section>
<section><h2>Refunds</h2><h3>How long does it take?</h3><pre>days &lt; 5</pre><button>Copy</button></section>
<aside><h3>Related articles</h3><ul><li><a href="/a">Gift cards</a></ul></aside>
<div><h3>Was this article helpful?</h3>3 of 4 found it so.</div>
<footer><h3>Who are we?</h3>A shop.</footer>
"""


def test_a_whole_site_gives_its_questions_and_names_what_is_left_out(write, caplog):
    entries = read_faq(write(SITE))
    assert pairs(entries) == [
        (
            "Shipping: How long does it take?",
            "See [the times](/t) & fees:\n\n| Zone | Days |\n| --- | --- |\n| EU | 3 |",
        ),
        ("Lost parcels", "1. Wait.\n2. Write to `help_desk`.\n\n**Abroad**\n\nCall us.\nYes"),
        ("Refunds: How long does it take?", "```\ndays < 5\n```"),
    ]
    assert [entry.fields["category"] for entry in entries] == ["Shipping", "Shipping", "Refunds"]
    assert entries.places["Lost parcels"].endswith("line 9")
    assert "left out the text on lines 5, 11, 13, 14, which" in caplog.text
    assert "footers left out on lines 2, 3, 12, 15" in caplog.text


def test_a_markdown_answer_stays_as_it_was_written(write):
    answer = (
        "| Plan | Price |\n|---|---|\n| Free | 0 |\n| Pro | 9 |\n\n```sh\n# Is it on?\nQ: a_b <key>\n```\n\n"
        "* one\n  * two\n\n**Still off?**\n\nQ1: sales rose."
    )
    page = (
        f"## Contents\n- [Cost](#cost)\n## What does `pro` cost?\n{answer}\n## {LATE}\nSee [this][1].\n\n[1]: /track\n"
    )
    assert pairs(read_faq(write(page))) == [("What does pro cost?", answer), (LATE, "See [this](/track).")]


@pytest.mark.parametrize(
    ("before", "heading", "step"), [("# Help\n## Orders\n", "### {}", "#### Abroad"), ("", "**{}**", "**Abroad:**")]
)
def test_a_statement_among_entries_is_one_and_keeps_its_own_headings(write, before, heading, step):
    question = PAY if heading[0] == "*" else "Paying"
    texts = {question: BY_CARD, "Lost parcels": f"{step}\n\nCall us.", "Returns": "Within a month."}
    entries = read_faq(write(before + "".join(f"{heading.format(q)}\n{a}\n\n" for q, a in texts.items())))
    assert [entry.id for entry in entries] == list(texts)
    assert entries[1].answer.replace(":", "") == "**Abroad**\n\nCall us."


def test_a_tag_that_a_page_shows_as_text_stays_text(write):
    (entry,) = read_faq(write(f"<h2>{PAY}</h2>Type &lt;id&gt; or \\&lt;id&gt; if a &lt; 2, or <code>&lt;b&gt;</code>."))
    assert (
        MarkdownIt().renderInline(entry.answer)
        == "Type &lt;id&gt; or \\&lt;id&gt; if a &lt; 2, or <code>&lt;b&gt;</code>."
    )


@pytest.mark.parametrize("title", [PAY, "Paying"])
def test_an_article_keeps_its_steps_though_it_also_has_a_question(write, tmp_path, title):
    write(f"# {title}\nIt is quick.\n## On the web\nClick.\n## {LATE}\n{ON_ITS_WAY}\n## On iOS\nTap.\n", "pay.md")
    steps = "It is quick.\n\n**On the web**\n\nClick.\n\n**On iOS**\n\nTap."
    assert pairs(read_faq(tmp_path)) == [(title, steps), BOTH[1]]


def test_a_chinese_page_is_read(write):
    page = "一、订单问题\n问1：怎么取消订单？\n答1：在“我的订单”里取消。\n发货后不能取消。\n"
    page += "\n二、发票\n问2：开发票\n答2：可以开。\n"
    entries = read_faq(write(page.encode("gb18030")))
    assert pairs(entries) == [("怎么取消订单？", "在“我的订单”里取消。\n发货后不能取消。"), ("开发票", "可以开。")]
    assert [entry.fields["category"] for entry in entries] == ["订单问题", "发票"]


@pytest.mark.parametrize("header", ["", "question,answer\n", "# Exported today\nquestion,answer\n"])
def test_a_table_whose_answers_hold_headings_is_a_table(write, header):
    answer = "Thus:\n## By card?\nQ: Why?\nA: So."
    assert pairs(read_faq(write(f'{header}{PAY},"{answer}"\n{LATE},{ON_ITS_WAY}\n'))) == [(PAY, answer), BOTH[1]]


@pytest.mark.parametrize(
    "content",
    [
        both("{q},{a}\n").replace(", or", " or"),
        both("{q}\t{a}\n", "## Exported today\nquestion\tanswer\n"),
        both("| {q} | {a} |\n", "# Help\n\n## Orders\n\n| Question | Answer |\n|---|---|\n"),
        both("Q: {q}\tA: {a}\n"),
        both("{q}\n", "# Help\n\nquestion\n"),
    ],
)
def test_a_title_makes_no_page_of_a_table(write, content):
    assert [entry.id for entry in read_faq(write(content))] == [PAY, LATE]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"# Help\n\n## {PAY}\n\n## {LATE}\n{ON_ITS_WAY}\n", "line 3: 'How can I pay.' has no answer"),
        (f"## Orders\n{PAY}\n{LATE}\n", "line 2: 'How can I pay.' has no answer"),
        (f"Q: {PAY}\nA: {BY_CARD}\n{LATE}\nA: {ON_ITS_WAY}\n", "line 1: 'How can I pay.' has two answers"),
        (f"{PAY}\n{BY_CARD}\n{LATE}\n{ON_ITS_WAY}\n", "line 2: .* Make each question a heading"),
        ("<html><div id=app></div><script>render()</script>", "no question with an answer"),
        (f"<html>\n{json_ld(*BOTH).replace('}}', '}', 1)}", "line 2: the JSON-LD is broken"),
        ("<div>" * 1200 + f"<h2>{PAY}</h2>{BY_CARD}", "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_page_that_cannot_be_read_is_refused(write, content, message):
    with pytest.raises(MatchwiseError, match=message):
        read_faq(write(content))


def test_a_folder_gives_the_entries_of_all_its_pages(write, tmp_path):
    (tmp_path / "more").mkdir()
    write(both("## {q}\n{a}\n"), "faq.md")
    write("---\ntitle: 'Reset a password'\n---\nIt is quick.\n## On iOS\nTap it.\n", "more/reset.md")
    write("---\ndraft: true\n---\n# Gift cards\nSoon.\n", "more/gifts.md")
    write(f"<h1>{PAY}</h1>{BY_CARD}", "more/pay.html")
    write(b"\x89PNG", "logo.png")
    entries = read_faq(tmp_path)
    assert pairs(entries) == [*BOTH, ("Reset a password", "It is quick.\n\n**On iOS**\n\nTap it.")]
    assert pairs(entries.disabled) == [("Gift cards", "Soon.")]
    write(f"<h1>{PAY}</h1>By cheque.", "more/pay.html")
    with pytest.raises(MatchwiseError, match=r"pay.html, line 1: .* is also asked in .*faq.md, line 1"):
        read_faq(tmp_path)
