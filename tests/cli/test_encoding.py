import pytest

from matchwise.cli import main


@pytest.mark.parametrize(
    "command",
    [
        "check FILE",
        "predict model FILE",
        "dedupe model FILE",
        "search model FILE FILE",
        "export model OUT --format stock --sample_file FILE",
        "augment FILE --llm model --dry_run",
        "train dcmatch --train_file FILE --output_dir OUT",
    ],
)
def test_a_command_reads_its_file_in_the_named_encoding(tmp_path, capsys, command):
    paths = {"FILE": tmp_path / "pairs.csv", "OUT": tmp_path / "out"}
    paths["FILE"].write_text("text_a,text_b,label\n退货,我要退货,1\n", encoding="gb18030")
    with pytest.raises(SystemExit, match="2"):
        main([*(str(paths.get(word, word)) for word in command.split()), "--encoding", "utf-8"])
    assert "line 2: the bytes here are not valid utf-8" in capsys.readouterr().err
