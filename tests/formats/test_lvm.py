import numpy as np
import pytest

VALUES = np.random.default_rng(0).standard_normal((40, 2)).round(6)


def segment(start=0, rows=40, x0=0.0, clock="10:00:00", step="0.000195", with_x=False):
    lines = [
        "Channels\t2\t\t",
        f"Samples\t{rows}\t{rows}\t",
        f"Time\t{clock}\t{clock}\t",
        "Y_Unit_Label\tNewtons\tg\t",
        f"X0\t{x0:E}\t{x0:E}\t",
        f"Delta_X\t{step}\t{step}\t",
        "***End_of_Header***\t\t\t",
        "X_Value\tHammer\tS1\tComment",
    ]
    for number, (force, response) in enumerate(VALUES[start : start + rows]):
        lines.append(f"{number / 5120:.6f}" * with_x + f"\t{force:.6f}\t{response:.6f}")
    return "\t\n" + "\n".join(lines) + "\n"


def lvm(*segments, x_columns="No"):
    header = (
        f"LabVIEW Measurement\t\nSeparator\tTab\nX_Columns\t{x_columns}\n***End_of_Header***\t\n"
    )
    return header + "".join(segments)


@pytest.mark.parametrize(
    "text",
    [
        lvm(segment()),
        lvm(segment()).rstrip(),
        lvm(segment()).replace(".", ","),
        lvm(segment()).replace("\n", "  \n"),
        lvm(segment()).replace("\t", ",").replace("Tab", "Comma"),
        "\ufeff" + lvm(segment()).replace("\n", "\r\n"),
        lvm(segment()).replace("\n", "\n\n"),
        lvm(segment()).replace("\t\n", "\n").replace("\t\n", "\n"),
        lvm(segment()).replace(f"{VALUES[3, 1]:.6f}", f"{VALUES[3, 1]:.6f}\ta comment"),
        lvm("***Start_Special***\n1\t2\n***End_Special***\n", segment()),
        lvm(segment(with_x=True), x_columns="One"),
        lvm(segment(0, 20), segment(20, 20, x0=20 / 5120)),
        lvm(segment(0, 20), segment(20, 20, clock=f"10:00:0{20 / 5120}")),
    ],
    ids=range(13),
)
def test_labviews_variations_read_alike(read, saved, text):
    path = saved(text, "run.lvm")

    force, response = read(path).channels

    assert (force.name, force.unit, response.unit, force.rate_hz) == (
        "Hammer",
        "Newtons",
        "g",
        5120,
    )
    np.testing.assert_array_equal(np.transpose([force.values, response.values]), VALUES)
    assert list(path.parent.iterdir()) == [path]


def test_segments_with_a_pause_between_them_are_separate_recordings(read_all, saved):
    text = lvm(segment(0, 20), segment(20, 20, clock="10:00:09"))

    first, second = read_all(saved(text, "run.lvm"))

    assert (first.channels[0].values[0], second.channels[0].values[0]) == tuple(VALUES[::20, 0])


def test_a_header_that_contradicts_the_times_gives_no_rate(read, saved):
    text = lvm(segment(step="0.001000", with_x=True), x_columns="One")

    assert read(saved(text, "run.lvm")).channels[0].rate_hz is None


def test_a_row_that_is_cut_short_is_not_a_sample(read, saved):
    recording = read(saved(lvm(segment())[:-4], "run.lvm"))

    np.testing.assert_array_equal(recording.channels[1].values, VALUES[:-1, 1])
    assert any("says 40 samples, but 39" in note for note in recording.notes)


def test_the_x_axis_has_its_own_unit(read, saved):
    text = lvm(segment(step="0.200000")).replace("X0", "X_Unit_Label\tms\tms\nX0")

    assert read(saved(text, "run.lvm")).channels[0].rate_hz == 5000
