import json
import shutil
import subprocess
import sys
from dataclasses import asdict
from urllib.parse import quote

import cohere
import pytest
from scipy.special import logit
from servers import serving
from shop import answer_by_score

from matchwise import FAQ, Matcher
from matchwise.serving.service import Service

PAIRS = [["how do i pay", "how can i pay"], ["cancel order 12", "do not cancel order 13"], ["修改密码", "修改密码"]]
QUERY, TEXTS = "how do i pay", ["where is my order", "how do i pay", "how can i pay", "cancel it"]
LONG = ["a b " * 400, "c d " * 400]


@pytest.fixture(scope="module")
def folder(built_bot, tmp_path_factory):
    return shutil.copytree(built_bot, tmp_path_factory.mktemp("routes") / "bot")


@pytest.fixture(scope="module")
def client(dcmatch_folder, folder):
    with serving(Service.load(str(dcmatch_folder), str(folder)), max_texts=5) as client:
        yield client


@pytest.fixture(scope="module")
def matcher(dcmatch_folder):
    return Matcher.from_pretrained(dcmatch_folder)


def rounded(value):
    return json.loads(json.dumps(value, default=asdict), parse_float=lambda text: round(float(text), 4))


def results(client, path, **body):
    response = client.post(path, json=body)
    assert response.status_code == 200, response.text
    return rounded(response.json()["results"])


def test_the_answers_are_the_librarys(client, matcher, folder):
    queries = ["cancel my order", "do not cancel my order", "zebra jump"]
    assert results(client, "/v1/match", pairs=PAIRS) == rounded(matcher.predict(PAIRS))
    assert results(client, "/v1/match", pairs=PAIRS, explain=True) == rounded(
        [matcher.explain(*each) for each in PAIRS]
    )
    assert results(client, "/v1/ask", queries=queries, top_k=2) == rounded(FAQ.open(folder).ask(queries, top_k=2))
    assert results(client, "/v1/match", pairs=[]) == results(client, "/v1/ask", queries=[]) == []


def test_with_no_argument_it_serves_ready_en_and_no_faq(shipped):
    with serving(Service.load(None, None)) as client:
        expected = Matcher.from_pretrained("ready-en").explain(*PAIRS[1])
        assert results(client, "/v1/match", pairs=PAIRS[1:2], explain=True) == rounded([expected])
        for response in (client.post("/v1/ask", json={"queries": ["a"]}), client.get("/v1/entries/a")):
            assert response.status_code == 404 and "--faq DIR" in response.json()["error"]


@pytest.mark.parametrize("id", ["chitchat/ask_name", "怎么 退货？", "a%2Fb#c"])
def test_an_entry_is_added_changed_and_deleted(client, id):
    path, entry = f"/v1/entries/{quote(id, safe='')}", {"questions": ["怎么退货"], "answer": "<b>七天</b>"}
    stored = client.put(path, json=entry).json()
    assert stored == client.get(path).json() == entry | {"id": id, "fields": {}, "title": None}
    assert client.put(path, json=stored | {"answer": "Ten days."}).status_code == 200
    (reply,) = results(client, "/v1/ask", queries=["怎么退货"])
    assert (reply["decision"], reply["entry"]["answer"]) == ("match", "Ten days.")
    assert [client.request(method, path).status_code for method in ("DELETE", "DELETE", "GET")] == [204, 404, 404]


@pytest.mark.parametrize(
    ("route", "body", "status", "mention"),
    [
        ("POST /v1/match", {"pairs": [["a", "b"], ["a", " \u200b"]]}, 422, "pairs.1.1: The text is empty"),
        ("POST /v1/match", {"pairs": [["a", "\ud800"]]}, 422, "pairs.0.1"),
        ("POST /v1/match", {"pairs": [["a"]]}, 422, "pairs.0"),
        ("POST /v1/match", {"pairs": [], "explian": True}, 422, "explian"),
        ("POST /v1/match", {"pairs": [["a", "b" * 100_001]]}, 422, "100000 characters"),
        ("POST /v1/match", {"pairs": [["a", "b"]] * 6}, 413, "6 pairs, and the limit is 5"),
        ("POST /v1/match", {"pairs": [["a", "b" * 2**21]]}, 413, "2,097,152 bytes"),
        ("POST /v1/match", [], 422, "JSON object"),
        ("GET /v1/match", {}, 404, "/docs"),
        ("POST /v1/aks", {}, 404, "/docs"),
        ("POST /v1/ask", {"queries": "pay"}, 422, "queries"),
        ("POST /v1/ask", {"queries": ["pay"], "top_k": 0}, 422, "top_k"),
        ("POST /v1/ask", {"queries": ["pay"] * 6}, 413, "6 queries"),
        ("PUT /v1/entries/new", {"questions": []}, 422, "questions"),
        ("PUT /v1/entries/new", {"questions": ["Cancel my order"]}, 422, "'cancel_order'"),
        ("PUT /v1/entries/new", {"questions": ["a"], "id": "other"}, 422, "not that of the path"),
        ("PUT /v1/entries/new", {"questions": ["a"], "fields": {"a": float("nan")}}, 422, "fields"),
        ("POST /rerank", {"query": "a", "texts": []}, 400, "empty"),
        ("POST /rerank", {"query": "a", "texts": ["b"] * 6}, 422, "6 texts"),
        ("POST /rerank", {"query": LONG[0], "texts": LONG[1:], "truncate": False}, 422, "too long"),
        ("POST /rerank", {"query": "a", "texts": ["b" * 100_001], "truncate": False}, 422, "too long"),
        ("POST /rerank", {"query": "a", "texts": ["\ud800"]}, 422, "texts.0"),
        ("POST /v1/rerank", {"query": "a", "documents": [{"text": "b", "c": "\ud800"}]}, 422, "documents.0"),
        ("POST /rerank", {"query": LONG[0], "texts": LONG[1:], "truncation_direction": "Left"}, 422, "from the right"),
        ("POST /rerank", {"texts": ["a"]}, 422, "query: Field required"),
        ("POST /v1/match", {"pair": []}, 422, "pairs: Field required. pair: Extra inputs"),
        ("POST /v1/rerank", {"query": "a", "documents": [{"title": "b"}]}, 400, "Document 0"),
    ],
)
def test_a_bad_request_is_told_its_fault(client, route, body, status, mention):
    response = client.request(*route.split(), content=json.dumps(body), headers={"Content-Type": "application/json"})
    assert response.status_code == status and mention in response.json()["error"]


def test_a_body_of_unstated_length_is_held_to_the_limit(client):
    chunks = iter([b" " * 2**20] * 3)
    assert client.post("/v1/match", content=chunks, headers={"Content-Type": "application/json"}).status_code == 413


def test_the_rerank_of_text_embeddings_inference(client, matcher):
    scores = matcher.score([(QUERY, text) for text in TEXTS])
    order = (-scores).argsort().tolist()
    plain = client.post("/rerank", json={"query": QUERY, "texts": [*TEXTS, ""]}).json()
    assert plain == [{"index": at, "score": pytest.approx([*scores, 0][at], abs=1e-5)} for at in [*order, 4]]
    raw = client.post("/rerank", json={"query": QUERY, "texts": TEXTS, "raw_scores": True, "return_text": True}).json()
    assert [each["text"] for each in raw] == [TEXTS[at] for at in order]
    assert [each["score"] for each in raw[1:]] == pytest.approx(logit(scores[order[1:]]), abs=1e-3)


def test_coheres_sdk(client, matcher):
    scores = matcher.score([(QUERY, text) for text in TEXTS])
    best = (-scores).argsort().tolist()[:2]
    first, second = (each("any", base_url=str(client.base_url)) for each in (cohere.Client, cohere.ClientV2))
    titled = [{"title": text, "url": f"/{at}"} for at, text in enumerate(TEXTS)]
    replies = [
        second.rerank(model="any", query=QUERY, documents=TEXTS, top_n=2),
        first.rerank(query=QUERY, documents=titled, rank_fields=["title"], top_n=2, return_documents=True),
    ]
    for reply in replies:
        assert [each.index for each in reply.results] == best
        assert [each.relevance_score for each in reply.results] == pytest.approx(scores[best], abs=1e-5)
        assert reply.meta.billed_units.search_units == 1
    assert [rank.document.url for rank in replies[1].results] == [f"/{at}" for at in best]
    with pytest.raises(cohere.BadRequestError, match="must not be empty"):
        second.rerank(model="any", query=QUERY, documents=[])


def test_a_long_document_is_truncated_and_comes_back_as_it_was_given(client):
    documents = ["pay " * 30_000, {"text": "pay " * 30_000, "year": 2024, "tags": ["a"], "url": None}]
    ranks = results(client, "/v1/rerank", query=QUERY, documents=documents, return_documents=True)
    assert {rank["index"]: rank["document"] for rank in ranks} == {0: {"text": documents[0]}, 1: documents[1]}
    assert client.post("/rerank", json={"query": QUERY, "texts": documents[:1]}).status_code == 200


def test_put_replaces_the_whole_entry(client):
    client.put("/v1/entries/hire", json={"questions": ["kayak hire", "canoe hire"], "answer": "Yes."})
    stored = client.put("/v1/entries/hire", json={"questions": ["kayak hire"]}).json()
    assert (stored["questions"], stored["answer"]) == (["kayak hire"], None)


def test_the_example_entry_of_the_docs_is_accepted(client):
    described = client.get("/openapi.json").json()
    (parameter,) = described["paths"]["/v1/entries/{id}"]["put"]["parameters"]
    (entry,) = described["components"]["schemas"]["EntryRequest"]["examples"]
    assert client.put(f"/v1/entries/{parameter['examples']['example']['value']}", json=entry).status_code == 200


def test_the_weekly_loop(client, bot):
    assert client.get("/v1/suggestions").status_code == 404
    answer_by_score(bot)
    with serving(Service.load(None, str(bot), collect=True)) as collecting:

        def post(route, **body):
            return collecting.post(f"/v1/{route}", json=body)

        post("ask", queries=["printing", "kayak hire", "please kayak hire", "track my parcel"])
        found = collecting.get("/v1/suggestions?limit=1").json()
        ((group,), (answer,)) = found["groups"], found["sample"]
        marks = [{"query": query, "verdict": "right", "answer": "At the pier."} for query in group["queries"]]
        marks.append({"query": answer["query"], "verdict": "wrong", "entry": "track_parcl", "sample": answer["id"]})
        assert "'track_parcel'" in post("marks", marks=marks).json()["message"]
        marks[-1]["entry"] = answer["entry"]["id"]
        assert post("marks", marks=marks).status_code == 204
        learned, wrong = post("ask", queries=["kayak hire", "track my parcel"]).json()["results"]
        assert (learned["entry"]["answer"], wrong["reason"]) == ("At the pier.", "marked_wrong")
        assert "1 are marked" in post("calibrate").json()["message"]
        assert collecting.get("/v1/marks").json()["precision"]["precision"] == 0
        assert [post("unmark", queries=["track my parcel"]).status_code for _ in range(2)] == [204, 422]
        assert [mark["query"] for mark in collecting.get("/v1/marks").json()["marks"]] == group["queries"]


def test_a_restored_backup_is_served_and_health_says_when_nothing_can_be(bot, built_bot, tmp_path, caplog):
    store, backup = bot / "faq.sqlite", shutil.copy(bot / "faq.sqlite", tmp_path)
    with serving(Service.load(None, str(bot))) as client:

        def statuses():
            asked = client.post("/v1/ask", json={"queries": ["kayak hire", "track the parcel"]})
            deleted = client.delete("/v1/entries/absent")
            return [reply.status_code for reply in (client.get("/health"), client.head("/health"), asked, deleted)]

        client.put("/v1/entries/hire", json={"questions": ["kayak hire"]})
        client.delete("/v1/entries/track_parcel")
        assert statuses() == [200, 200, 200, 404]
        for damage in (lambda: store.write_bytes(b"damaged" * 100), store.unlink):
            damage()
            assert statuses() == [503, 503, 500, 500]
            assert str(bot) in caplog.text and str(bot) not in client.get("/health").text
            shutil.copy(backup, store)
            assert statuses() == [200, 200, 200, 404]
        queries = ["kayak hire", "track the parcel"]
        assert results(client, "/v1/ask", queries=queries) == rounded(FAQ.open(built_bot).ask(queries))


def test_health_metrics_and_docs(client):
    client.get("/v1/entries/a-private-question")
    results(client, "/v1/match", pairs=PAIRS[2:])
    metrics = client.get("/metrics").text
    assert 'matchwise_decisions_total{decision="match",queue="pairs"}' in metrics
    assert 'route="/v1/match",status="200"' in metrics and "private" not in metrics
    assert client.get("/health").json() == {"status": "ok"}
    assert "://" not in client.get("/docs").text and "/v2/rerank" in client.get("/openapi.json").json()["paths"]


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(dcmatch_folder, bot, tmp_path):
    with serving(Service.load(str(dcmatch_folder), str(bot), collect=True)) as client:
        command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()", "run"]
        flags = "--checks not_a_server_error,response_schema_conformance --max-examples 15 --seed 1".split()
        run = subprocess.run(
            [*command, f"{client.base_url}/openapi.json", *flags], cwd=tmp_path, capture_output=True, text=True
        )
        assert run.returncode == 0, run.stdout
        assert 'route="/v1/ask",status="200"' in client.get("/metrics").text
