import re

import numpy as np
import pytest

from harness.formats.labels import name_key, parse_label
from harness.formats.units import parse_unit
from virtual_rig.errors import InputError

VALUES = np.random.default_rng(0).normal(0, [900, 1], (80, 2)).round(4)
HEADER = "Time (s),Force [N],Accel 1 (m/s²)\n"
ROWS = "".join(f"{n / 5120:.7f},{f:.4f},{a:.4f}\n" for n, (f, a) in enumerate(VALUES))
CLEAN = HEADER + ROWS
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

HZ = np.arange(1, 201) * 2.5
H = 0.05 / (1 - (HZ / 200) ** 2 + 0.02j * HZ / 200)


def table(header, *columns, delimiter=","):
    rows = (delimiter.join(f"{value:.9g}" for value in row) for row in zip(*columns, strict=True))
    return "\n".join([header, *rows, ""])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        EUROPEAN,
        re.sub(r"(\d)(\d{3},)", r"\1.\2", EUROPEAN),
        re.sub(r"([^;\n]+)", r'"\1"', EUROPEAN).replace(";", ","),
        EUROPEAN.replace(";", "\t"),
        HEADER.replace(",", " ") + ROWS.replace(",", "  ").replace(".", ","),
        CLEAN.replace(",", "\t\t"),
        CLEAN.replace(",", "\t").replace("\t-", "\t\t-"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("-", "−"),
        re.sub(r"-([\d.]+)", r"(\1)", CLEAN),
        CLEAN.rstrip(),
        CLEAN.upper(),
        CLEAN + "end of data\n",
        "\ufeff" + CLEAN,
        "Canister 7, run 2\n2027-01-02 10:15\nSample rate: 5120 Hz\n\n" + CLEAN,
        "sep=;\nOperator;A;\nSamples;80;\n;;\n" + EUROPEAN,
        "Event,Text,Time\n1,started,0\n\n" + CLEAN,
        "# " + HEADER + ROWS.replace(",", " "),
        "time_s,force_N,accel_1_m_s2\n" + ROWS,
        "Time,Force,Accel 1\ns,N,m/s^2\n" + ROWS,
        "Time,Force,Accel 1\n[s],[N],[m/s^2]\n" + ROWS,
        HEADER + "-,-,-\n" + ROWS,
        HEADER.replace(",F", ",Spare,F") + re.sub(r"(?m)^([^,]+),", r"\1,,", ROWS),
        HEADER.replace("\n", ",Comment\n") + ROWS.replace("\n", ",fine\n"),
        "," + HEADER + "".join(f"{n},{row}\n" for n, row in enumerate(ROWS.split())),
        HEADER + re.sub(r"(?m)^0", "2027-01-02 10:15:00", ROWS),
    ],
    ids=range(31),
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(read, saved, text):
    force, response = read(saved(text)).channels

    assert [name_key(force.name), name_key(response.name)] == ["force", "accel1"]
    assert parse_unit(force.unit) == ("force", 1)
    assert parse_unit(response.unit) == ("acceleration", 1)
    assert force.rate_hz == response.rate_hz == 5120
    np.testing.assert_array_equal(np.transpose([force.values, response.values]), VALUES)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_windows_encodings_keep_their_units(read, saved, encoding):
    assert read(saved(CLEAN, encoding=encoding)).channels[1].unit == "m/s²"


@pytest.mark.parametrize(
    "text",
    [
        table(
            "Frequency\tMagnitude\tPhase", HZ, 20 * np.log10(abs(H)), np.angle(H, 1), delimiter="\t"
        ),
        table("freq,mag,phase", HZ, abs(H), np.angle(H)),
        table("f [kHz],|H| [(m/s²)/N],arg(H) [°]", HZ / 1e3, abs(H), np.angle(H, 1)),
        table("frequency_hz,magnitude_db,phase_rad", HZ, 20 * np.log10(abs(H)), np.angle(H)),
        table("Phase (deg),S1 (dB),Hz", np.angle(H, 1), 20 * np.log10(abs(H)), HZ),
        table("Hz,dB,deg", HZ, 20 * np.log10(abs(H)), np.angle(H, 1)),
        table("omega,Re(H),Im(H)", 2 * np.pi * HZ, H.real, H.imag),
        table("Frequenz,S1_real,S1_imag", HZ[::-1], H.real[::-1], H.imag[::-1]),
        table(",S1,\nFrequency,Real,Imaginary", HZ, H.real, H.imag),
        table("Frequency,S1", HZ, H),
        table("Frequency,S1", HZ, H).replace("j", "i"),
    ],
    ids=range(11),
)
def test_every_way_of_tabling_an_frf_gives_the_same_one(read, saved, text):
    (frf,) = read(saved(text)).channels

    assert frf.name == "S1"
    np.testing.assert_allclose(frf.frequency_hz, HZ, rtol=1e-7)
    np.testing.assert_allclose(frf.values, H, rtol=1e-6)


def test_each_sensor_gets_its_own_phase_and_coherence(read, saved):
    header = "Frequency,A [dB re 1 g/N],Phase,Coherence,B [dB re 1 g/N],Phase"
    one = np.ones(len(HZ))

    a, b = read(saved(table(header, HZ, 20 * one, 90 * one, one / 2, 0 * one, 180 * one))).channels

    assert (a.name, a.unit, a.coherence[0], b.name, b.coherence) == ("A", "g/N", 0.5, "B", None)
    assert [a.values[0], b.values[0]] == pytest.approx([10j, -1])


def test_magnitudes_that_could_be_either_are_asked_about(read, saved):
    path = saved(table("Frequency,Magnitude,Phase", HZ, np.linspace(20, 40, 200), 0 * HZ))

    with pytest.raises(InputError, match="--magnitude"):
        read(path)
    assert read(path, magnitude="db").channels[0].values[0] == pytest.approx(10)
    assert read(path, magnitude="linear").channels[0].values[0] == pytest.approx(20)


def test_three_decimals_after_a_comma_are_not_thousands(read, saved):
    rows = "".join(f"{100 + line},500;-45,125;120,000\n" for line in range(40))

    assert read(saved("Frequency;dB;Phase\n" + rows)).channels[0].frequency_hz[0] == 100.5
    with pytest.raises(InputError, match="1,250 may have a decimal comma"):
        read(saved("force;S1\n12;7\n1,250;-3\n8;950\n"))


def test_a_table_without_headings_is_asked_about(read, saved):
    path = saved(table("", HZ, H.real, H.imag))

    with pytest.raises(InputError, match="--columns"):
        read(path)
    np.testing.assert_allclose(read(path, columns=["f", "re", "im"]).channels[0].values, H)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (HEADER, "no table of numbers"),
        (CLEAN.replace(f"{VALUES[40, 1]:.4f}", "oops"), "line 42 has 'oops' in column 3"),
        (HEADER + "about " + ROWS, "line 2 has 'about"),
        (CLEAN.replace(f"{VALUES[50, 1]:.4f}", "1,5"), "line 52 has 4 values"),
        (table("Hz,S1 dB", [1, 2, 2], [-1, -2, -3]), "2 Hz is listed twice"),
        (table("Frequency,Real", HZ, H.real), "only part of an FRF"),
        ("1," * 1_500_000, "too long"),
        ("\0\1\2\xff" * 99, "not a format"),
    ],
    ids=range(9),
)
def test_a_broken_table_gets_its_file_and_cause(read, saved, text, message):
    with pytest.raises(InputError, match=f"table.csv: .*{message}"):
        read(saved(text))


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("Sample rate,2560\n" + CLEAN, "2560 Hz by the header's Sample rate but 5120 Hz"),
        (HEADER + "\n".join(ROWS.split()[:30] + ROWS.split()[35:]), "gap or jump"),
        (table("time,force", np.arange(80) / 5.12, VALUES[:, 0]), "s or ms"),
        ("dt = 0.000020\n" + table("force,S1", *VALUES.T), "too few digits"),
        ("Abtastrate: 5.120 Hz\n" + table("force,S1", *VALUES.T), "only 5.12 Hz"),
        ("dt: 0.1953125\n" + table("force,S1", *VALUES.T), "only 5.12 Hz"),
        ("Rate [rpm],307200\n" + table("force,S1", *VALUES.T), "unknown unit"),
        (table("time,force", np.arange(80) / 5120 / 86_400, VALUES[:, 0]), "days"),
    ],
)
def test_a_doubtful_rate_is_not_used(read, saved, text, doubt):
    force = read(saved(text)).channels[0]

    assert force.rate_hz is None
    assert doubt in force.rate_doubt


@pytest.mark.parametrize(
    "title",
    [
        "fs = 5.12 kHz",
        "Sampling frequency (Hz),5120",
        "dt: 0.000195",
        "Rate: 5,120 S/s",
        "Sample rate: 5 120 Hz",
        "Sample rate: 5.12k",
        "Sample rate [kS/s],5.12",
        "Sample rate,5.12,kHz",
        "Sample interval: 195.3125 usec",
        "Channels: 2, Rate: 5120, Gain: 1",
        "Duration: 2 s Rate: 5120",
    ],
)
def test_a_title_can_give_the_rate(read, saved, title):
    assert read(saved(f"{title}\n" + table("force,S1", *VALUES.T))).channels[0].rate_hz == 5120


@pytest.mark.parametrize("decimals", [3, 4, 6])
def test_rounded_times_still_give_the_true_rate(read, saved, decimals):
    times = (np.arange(20_000) / 5120).round(decimals)

    assert read(saved(table("t,force", times, np.cos(times)))).channels[0].rate_hz == 5120


@pytest.mark.parametrize("text", ["Samples: 100\n" + CLEAN, CLEAN[:-12]])
def test_a_file_that_is_cut_short_says_so(read, saved, text):
    assert "cut short" in read(saved(text)).notes[0]


def test_a_missing_value_stays_missing(read, saved):
    text = CLEAN.replace(f"{VALUES[40, 1]:.4f}", "").replace(f"{VALUES[41, 0]:.4f}", "#N/A")

    force, response = read(saved(text)).channels

    assert np.flatnonzero(np.isnan(response.values)).tolist() == [40]
    assert np.flatnonzero(np.isnan(force.values)).tolist() == [41]


@pytest.mark.parametrize(
    ("heading", "name", "unit"),
    [
        ("Response (Trigger)", "Response (Trigger)", ""),
        ("acc_N", "acc_N", ""),
        ("Dev1/ai0", "Dev1/ai0", ""),
        ("S 1", "S 1", ""),
        ("Time / ms", "Time", "ms"),
        ("hammer in lbf", "hammer", "lbf"),
        ("H ((m/s^2)/N)", "H", "(m/s^2)/N"),
    ],
)
def test_only_a_unit_is_split_from_a_name(heading, name, unit):
    assert parse_label(heading)[:2] == (name, unit)


@pytest.mark.parametrize(
    ("unit", "factor"),
    [("G", 9.80665), ("LBF", 4.4482216), ("m·s⁻²", 1), ("g/lbf", 2.2046226), ("(1/N)*(m/s²)", 1)],
)
def test_units_have_their_defined_sizes(unit, factor):
    assert parse_unit(unit).factor == pytest.approx(factor)


@pytest.mark.parametrize(
    ("header", "per_hz"),
    [
        ("Frequency (kHz) - Plot 0,Real - Plot 0,Imag - Plot 0", 1e-3),
        ("Frequency - Plot 0,Real - Plot 0,Imag - Plot 0", 1),
        ("FrequencyHz,Real,Imag", 1),
        ("Frequency \uff08kHz\uff09,Real,Imag", 1e-3),
        ("freq_rad_s,Real,Imag", 2 * np.pi),
        ("Frequency,Real,Imag\nrad/s,,", 2 * np.pi),
        ("Frequency,Real,Imag\nrad/s,counts,counts", 2 * np.pi),
        ("Frequency,Real,Imag\nHz,counts,counts", 1),
        ("Frequency,Real,Imag\nUnits,g/N,g/N", 1),
        ("rad/s,g/N,g/N\nFrequency,Real,Imag", 2 * np.pi),
        ("X-axis unit: rad/s\nFrequency,Real,Imag", 2 * np.pi),
        ("X axis unit,Hz,\nHz,g/N,g/N\nLinear,Real,Imag", 1),
    ],
)
def test_the_frequencies_unit_is_found_wherever_it_is_stated(read, saved, header, per_hz):
    (frf,) = read(saved(table(header, HZ * per_hz, H.real, H.imag))).channels

    np.testing.assert_allclose(frf.frequency_hz, HZ, rtol=1e-7)
    np.testing.assert_allclose(frf.values, H, rtol=1e-6)


@pytest.mark.parametrize(
    ("header", "per_hz"),
    [
        ("Frequency,Real,Imag", 1e-3),
        ("FrequencykHz,Real,Imag", 1e-3),
        ("Frequency (rpm),Real,Imag", 60),
        ("Frequency,Real,Imag\nrpm,g/N,g/N", 60),
        ("Angular frequency,Real,Imag", 2 * np.pi),
        ("Frequency bin,Real,Imag", 0.4),
    ],
)
def test_frequencies_that_may_not_be_hertz_are_asked_about(read, saved, header, per_hz):
    path = saved(table(header, HZ * per_hz, H.real, H.imag))

    with pytest.raises(InputError, match=r"table.csv: .*in Hz"):
        read(path)
    (frf,) = read(path, columns=["frequency [Hz]", "re", "im"]).channels
    assert frf.frequency_hz[0] == pytest.approx(2.5 * per_hz)


@pytest.mark.parametrize("heading", ["Coherence (%)", "Coherence [%]", "Coherence"])
def test_a_coherence_in_per_cent_is_not_clipped_to_perfect(read, saved, heading):
    text = table(f"Frequency,Real,Imag,{heading}", HZ, H.real, H.imag, 40 + 0 * HZ)

    (frf,) = read(saved(text)).channels

    assert (frf.name, frf.coherence[0]) == ("S1", 0.4)


def test_real_and_imaginary_parts_must_share_their_unit(read, saved):
    with pytest.raises(InputError, match="Real is in g/N, but Imag in 1/kg"):
        read(saved(table("Frequency,Real [g/N],Imag [1/kg]", HZ, H.real, H.imag)))


def test_a_phase_in_an_unknown_unit_is_not_guessed(read, saved):
    with pytest.raises(InputError, match="Phase is in 'cycles'"):
        read(saved(table("Frequency,dB,Phase [cycles]", HZ, -HZ, np.angle(H) / 2 / np.pi)))


def test_an_analysers_spelling_of_decibels_and_degrees(read, saved):
    header = "Frequency,S1 Ampl [dB/1.0 g/N],S1 Phase (deg.)"

    (frf,) = read(saved(table(header, HZ, 20 + 0 * HZ, 1 + 0 * HZ))).channels

    assert (frf.name, frf.unit) == ("S1", "g/N")
    assert frf.values[0] == pytest.approx(10 * np.exp(1j * np.pi / 180))


@pytest.mark.parametrize("error", ["#DIV/0!", "#VALUE!", "#REF!"])
def test_a_spreadsheet_error_that_starts_a_row_is_no_comment(read, saved, error):
    text = table("force,S1", *VALUES.T).replace(f"\n{VALUES[40, 0]:.9g},", f"\n{error},")

    force, response = read(saved(text)).channels

    assert np.flatnonzero(np.isnan(force.values)).tolist() == [40]
    np.testing.assert_array_equal(response.values, VALUES[:, 1])


@pytest.mark.parametrize(
    ("row", "heading"), [("{} Hz,-3.5,0.5,0.9", "Frequency"), ("{},3.5-,0.5,0.9", "Real")]
)
def test_an_frf_with_a_column_of_text_is_refused(read, saved, row, heading):
    text = "\n".join(["Frequency,Real,Imag,Coherence", *map(row.format, HZ), ""])

    with pytest.raises(InputError, match=f"column '{heading}' holds text"):
        read(saved(text))
