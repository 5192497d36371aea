from pathlib import Path

from tests.support import SAMPLES

LENET = SAMPLES / "lenet.prototext"


def save_wider_model():
    Path("wider").write_text(LENET.read_text().replace("num_neurons: 84", "num_neurons: 96"))
    return "wider"


def test_saved_baseline(command):
    command(LENET, "-o", "baseline.json")
    assert command("diff", "baseline.json", LENET) == (0, "No difference in the architecture.\n", "")
    status, out, _ = command(
        "diff", "baseline.json", save_wider_model(), "-f", "markdown", "--input", "samples=1x28x28"
    )
    assert status == 1
    assert "| changed | `fc4` | `fully_connected` | `num_neurons 84 -> 96; dims 84 -> 96` |" in out


def test_figure_default_path(command):
    assert command("diff", LENET, save_wider_model(), "-f", "svg") == (1, "", "")
    assert sorted(path.name for path in Path().iterdir()) == ["diff.svg", "wider"]
    assert "num_neurons 84 to 96" in Path("diff.svg").read_text()


def test_errors_of_both_sides(command):
    status, out, err = command("diff", "none", "neither")
    assert (status, out, [line.split(":")[0] for line in err.splitlines()]) == (2, "", ["none", "neither"])
