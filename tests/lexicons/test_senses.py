import hashlib
import json
import pickle

import pytest

from matchwise import MatchwiseError
from matchwise._modeling.lexicon import FIRST_SEMEME, Lexicon, read_senses
from matchwise.lexicons.senses import load_senses, read_vectors


def named(lexicon, word):
    return [{lexicon.sememes[sememe - FIRST_SEMEME] for sememe in sense} for sense in lexicon.senses(word)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "content",
    [
        '网卡\t部件 电脑\r\n\r\n"网卡"\t"慢"\r\n朝着\tdirection\r\n',
        "网卡/N/part|部件,%(personal computer|电脑)\n网卡/ADJ/speed=slow|慢\n朝着/PREP /{direction}",
    ],
    ids=["tabs", "glossary"],
)
def test_both_formats_give_the_same_senses(tmp_path, content, encoding):
    (tmp_path / "lexicon").write_bytes(content.encode(encoding))
    assert load_senses(str(tmp_path / "lexicon")) == {"网卡": [("部件", "电脑"), ("慢",)], "朝着": [("direction",)]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("网卡\t部件\n\n网卡 慢\n".encode(), "line 3"),
        ("网卡\t \n".encode(), "line 1"),
        ("a\tb\n网卡\t部件".encode("gbk"), "line 2.*UTF-8"),
        (b"\n", "empty"),
        (b"text_a\ttext_b\tlabel\n", "line 1"),
        (b"a\tb\nTCP/IP/UDP\n", "line 2"),
    ],
)
def test_a_malformed_line_is_reported_with_its_number(tmp_path, content, message):
    (tmp_path / "lexicon").write_bytes(content)
    with pytest.raises(MatchwiseError, match=message):
        read_senses(tmp_path / "lexicon")


def test_a_users_words_and_senses_come_on_top(tmp_path):
    (tmp_path / "own").write_text("网卡\t慢\n网卡\t电脑 部件\n花呗\n", encoding="utf-8")
    lexicon = Lexicon.build({"网卡": [["部件", "电脑"]]}, read_senses(tmp_path / "own", bare_words=True))
    assert named(lexicon, "网卡") == [{"部件", "电脑"}, {"慢"}]
    assert lexicon.finder.cut("用花呗") == [((0, 1), False), ((1, 3), True)]
    (tmp_path / "own").write_text("credit card\n花呗 借贷 钱\n", encoding="utf-8")
    with pytest.raises(MatchwiseError, match="line 2"):
        read_senses(tmp_path / "own", bare_words=True)


@pytest.fixture
def hownet_folder(tmp_path, monkeypatch):
    from OpenHowNet import Download

    monkeypatch.setattr(Download, "OPENHOWNET_RESOURCE_PATH", str(tmp_path))
    (tmp_path / "resources").mkdir()
    return tmp_path / "resources"


def test_the_real_openhownet_package_is_read(hownet_folder, capsys):
    def sense(number, definition):
        return {"No": number, "en_word": "", "en_grammar": "", "ch_word": "网卡", "ch_grammar": "", "Def": definition}

    senses = {"1": sense("1", "{part|部件:whole={computer|电脑}}"), "2": sense("2", "{slow|慢}")}
    (hownet_folder / "sememe_all").write_bytes(pickle.dumps({"part|部件": 1, "computer|电脑": 1, "slow|慢": 1}))
    (hownet_folder / "sememe_triples_taxonomy.txt").write_text("", encoding="utf-8")
    (hownet_folder / "HowNet_dict_complete").write_bytes(pickle.dumps(senses))
    assert load_senses("hownet") == {"网卡": [("部件", "电脑"), ("慢",)]}
    assert capsys.readouterr().out == ""


def test_openhownet_without_its_data_is_an_error_that_names_the_ways_out(hownet_folder):
    with pytest.raises(MatchwiseError, match=r"OpenHowNet\.download\(\).*--lexicon FILE"):
        load_senses("hownet")


def test_the_published_hownet_files_load(shared_data):
    folder = shared_data / "hownet"
    senses = read_senses(folder / "word_sememes.txt")
    # One word and its one sense fewer than published: the first is empty.
    assert (len(senses), sum(map(len, senses.values()))) == (104_640 - 1, 120_243 - 1)
    vectors = read_vectors(str(folder / "sememe_vec.txt"))
    assert (len(vectors), {len(vector) for vector in vectors.values()}) == (1984, {200})
    sememes = Lexicon.build(read_senses(folder / "glossary.txt")).sememes
    assert sum(sememe in vectors for sememe in sememes) > 0.75 * len(sememes)


@pytest.mark.slow
def test_wordnet_gives_hypernyms_to_inflected_words_and_phrases(nltk_data):
    senses = load_senses("wordnet")
    # Their order decides the sememes' ids, and so which weights a seed gives them. This is WordNet 3.0's.
    assert hashlib.sha256(json.dumps(senses).encode()).hexdigest().startswith("4dfcdf82c7080586")
    lexicon = Lexicon.build(senses)
    assert named(lexicon, "Automobiles")[0] == named(lexicon, "car")[0] == {"file.06", "motor_vehicle.n.03791235"}
    assert named(lexicon, "geese") == named(lexicon, "goose")[:3]
    assert named(lexicon, "credit card")


@pytest.mark.parametrize("content", ["2 2\na 1 2\nb 1\n", "a 1 2\n\nb 1 nan\n", "a 1\nb 2\nc x\n"])
def test_a_malformed_vector_is_reported_with_its_line(tmp_path, content):
    (tmp_path / "vectors").write_text(content, encoding="utf-8")
    with pytest.raises(MatchwiseError, match="line 3"):
        read_vectors(str(tmp_path / "vectors"))
