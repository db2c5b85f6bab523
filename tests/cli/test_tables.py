import pytest

from ranslice.cli.tables import print_table


@pytest.mark.parametrize("screen", [10, 40, 80, 200])
def test_no_name_or_number_is_broken_on_any_screen(screen, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(screen))
    names = ["tl-dirp, [b]log[/b] reward", "central-penalty"]
    rows = [[name, *(f"{row}{n},200" for n in range(12))] for row, name in enumerate(names, 1)]
    print_table("Title", ["Entry", *["Worst slice's satisfaction"] * 12], rows)
    lines = capsys.readouterr().out.splitlines()
    for name, *values in rows:
        assert [
            v for line in lines if name in line for v in line.replace(name, "").split()
        ] == values
    assert " ".join(lines).count("satisfaction") == 12
    assert max(map(len, lines)) <= max(screen, 43)
