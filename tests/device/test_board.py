import pytest

from edgefault import InputError
from edgefault.device.board import board_file, read_board

WEACT = board_file("weact").read_text()


@pytest.mark.parametrize("megahertz", [4, 8, 12, 16, 20, 24, 25, 48])
def test_the_pll_makes_800_mhz_from_an_input_in_its_range(tmp_path, megahertz):
    path = tmp_path / "board.toml"
    path.write_text(WEACT.replace("25_000_000", f"{megahertz}_000_000"))
    divide, multiply, code = read_board(path).pll()
    assert megahertz * multiply == 800 * divide
    assert 2**code <= megahertz / divide <= 2 ** (code + 1)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    path = tmp_path / "board.toml"
    path.write_text(WEACT, encoding="utf-8-sig", newline="\r\n")
    assert read_board(path) == read_board(board_file("WeAct"))


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"PB0"', "PB0", "not TOML"),
        ('"PB0"', '"B0"', "not a pin"),
        ('"PB0"', "7", "not a pin"),
        ('"PB0"', '"PE3"', "both trip and led"),
        ('"PB0"', '"PA13"', "debugger"),
        ('"PB0"', '"PB4"', "at reset"),
        ('tx = "PA9"', "", "does not give tx"),
        ("led =", "lamp =", "no 'lamp'"),
        ('["PA0", "PA1", "PA2", "PA3", "PC4", "PC5"]', '"PA0"', "a list of pins"),
        ('"PA0"', '"PD0"', "not an input of ADC1"),
        ('"PA9"', '"PA8"', "cannot be tx"),
        ('"PA10"', '"PB11"', "one USART"),
        ("25_000_000", "25", "4_000_000 to"),
        ("25_000_000", "14_745_600", "no PLL setting"),
        ("led =", "inject_a = 3\nled =", "0.1 to 1"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, complaint):
    path = tmp_path / "board.toml"
    path.write_text(WEACT.replace(old, new))
    with pytest.raises(InputError, match=f"board.toml: .*{complaint}"):
        read_board(path)
