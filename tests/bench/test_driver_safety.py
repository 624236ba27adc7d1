import signal

import numpy as np
import pytest

from harness.bench import load_bench
from harness.bench.driver import Daq
from harness.bench.ni_errors import SpoiledMeasurement
from harness.bench.station import Station
from harness.bench.virtual import VirtualOperator
from harness.setup import MeasurementSettings
from harness.signal.excitation import Drive
from virtual_rig import Fault, RigError, Specs, VirtualRig

SETTINGS = MeasurementSettings(duration_s=4)


def station_on(rig, bench):
    station = Station(Daq(load_bench(bench), 2, 5120), VirtualOperator(rig), seed=0)
    station.daq.connect()
    station.settle()
    return station


@pytest.fixture
def rig():
    with VirtualRig(protocol="ideal", sensors=["FA5", "FA31"]) as rig:
        yield rig


def drive(rms_v=1.0):
    return Drive(SETTINGS, rms_v, np.random.default_rng(0))


def fail(error):
    raise error


@pytest.mark.parametrize(
    ("interrupt", "raised"),
    [
        (lambda: fail(ZeroDivisionError()), ZeroDivisionError),
        (lambda: fail(SystemExit()), SystemExit),
        (lambda: signal.raise_signal(signal.SIGINT), KeyboardInterrupt),
        (lambda: signal.raise_signal(signal.SIGTERM), KeyboardInterrupt),
    ],
)
def test_the_output_ends_at_zero_on_every_way_out(rig, write_bench, interrupt, raised):
    daq, voltages = station_on(rig, write_bench()).daq, []
    handler = signal.getsignal(signal.SIGTERM)

    def sink(block):
        voltages.append(rig.output_v)
        if len(voltages) == 5:
            interrupt()

    with pytest.raises(raised):
        daq.play(drive(), sink)

    assert len(voltages) == 5
    assert voltages[-1] != 0
    assert rig.output_v == 0
    assert signal.getsignal(signal.SIGTERM) == handler
    daq.play(drive(), lambda block: None)  # Every task was closed, so the chassis is free.


def test_a_second_ctrl_c_cannot_cut_the_shutdown_short(rig, write_bench, monkeypatch):
    daq, finished = station_on(rig, write_bench()).daq, []
    write_zeros = daq._write_zeros

    def interrupted_again():
        signal.raise_signal(signal.SIGINT)
        write_zeros()
        finished.append(True)

    monkeypatch.setattr(daq, "_write_zeros", interrupted_again)
    with pytest.raises(KeyboardInterrupt):
        daq.play(drive(), lambda block: signal.raise_signal(signal.SIGINT))

    assert finished


@pytest.mark.parametrize("onset_s", [1.0, 1.04, 1.06, 1.13])
@pytest.mark.parametrize("channel", ["force", "S2"])
def test_passing_a_limit_stops_the_shaker_within_a_quarter_second(
    rig, write_bench, monkeypatch, channel, onset_s
):
    limits = {"drive_v": 4, "force_n": 200, "acceleration_g": 0.3}
    daq = station_on(rig, write_bench(limits=limits)).daq
    rig.inject([Fault(kind="gain", channel=channel, factor=20, start_s=onset_s)])
    starts, silent_at, write_zeros = [], [], daq._write_zeros

    def note_silence():
        assert rig.output_v == 0
        silent_at.append(rig.time_s)
        write_zeros()

    monkeypatch.setattr(daq, "_write_zeros", note_silence)
    with pytest.raises(SpoiledMeasurement) as spoiled:
        daq.play(drive(), lambda block: starts.append(rig.time_s - block.shape[1] / 5120))

    assert (spoiled.value.problem.kind, spoiled.value.problem.channel) == ("over_limit", channel)
    assert onset_s < silent_at[0] - starts[0] < onset_s + 0.25


def test_the_drive_is_clipped_to_its_limit(rig, write_bench):
    limits = {"drive_v": 0.6, "force_n": 500, "acceleration_g": 4}
    bench = write_bench(limits=limits, shaker={"channel": "Mod5/ao0", "drive_rms_v": 0.2})
    voltages = []

    station_on(rig, bench).daq.play(drive(rms_v=3), lambda block: voltages.append(rig.output_v))

    assert np.abs(voltages).max() == pytest.approx(0.6, abs=1e-5)


def test_a_stalled_program_leaves_under_a_second_of_drive_and_no_replay(rig, write_bench):
    daq, later = station_on(rig, write_bench()).daq, []

    def stall(block):
        if not later:
            rig.wait(1.0)
            for _ in range(5):
                later.append(rig.output_v)
                rig.wait(0.01)

    with pytest.raises(SpoiledMeasurement, match="ran dry"):
        daq.play(drive(), stall)

    assert len(set(later)) == 1


def test_the_pretest_refuses_an_amplifier_that_is_turned_up_too_far(write_bench):
    specs = Specs(amplifier_n_per_v=400)
    with VirtualRig(protocol="ideal", sensors=["FA5", "FA31"], specs=specs) as rig:
        station = station_on(rig, write_bench())

        with pytest.raises(SpoiledMeasurement, match="pre-test predicts"):
            station.pretest(SETTINGS)


def test_the_pretest_refuses_an_amplifier_that_is_off(rig, write_bench):
    station = station_on(rig, write_bench())
    station.pretest(SETTINGS)
    rig.amplifier_on = False

    with pytest.raises(SpoiledMeasurement, match="check the amplifier"):
        station.pretest(SETTINGS)


def test_a_rate_that_the_module_would_round_is_refused(rig, write_bench):
    with pytest.raises(RigError, match="runs at 5120 S/s, not the 5000"):
        Daq(load_bench(write_bench()), 2, 5000).connect()


def test_a_chassis_is_taken_from_another_computer_only_on_request(rig, write_bench):
    rig.reserved_by = "another host"

    with pytest.raises(RigError, match="another computer"):
        Daq(load_bench(write_bench()), 2, 5120).connect()
    Daq(load_bench(write_bench(take_over=True)), 2, 5120).connect()

    assert rig.reserved_by == "this host"


def test_a_busy_or_unknown_chassis_is_explained(rig, write_bench):
    daq = Daq(load_bench(write_bench()), 2, 5120)

    with daq._input_task(), pytest.raises(RigError, match="chassis is busy"):
        daq.connect()
    with pytest.raises(RigError, match="no such device"):
        Daq(load_bench(write_bench(chassis="cDAQ9")), 2, 5120).connect()


@pytest.mark.parametrize(
    "use",
    [
        lambda daq: daq.connect(),
        lambda daq: daq.silence(),
        lambda daq: daq.listen(100, print),
        lambda daq: daq.play(drive(), print),
    ],
    ids=["connect", "silence", "listen", "play"],
)
def test_the_driver_never_crosses_between_simulation_and_hardware(write_bench, monkeypatch, use):
    with VirtualRig(protocol="ideal", sensors=["FA5", "FA31"]) as rig:
        outlived = station_on(rig, write_bench()).daq
        with pytest.raises(RigError, match="a virtual rig is active"):
            use(Daq(load_bench(write_bench(simulated=False)), 2, 5120))
    monkeypatch.setattr(
        "nidaqmx._library_interpreter.LibraryInterpreter", lambda: pytest.fail("reached NI-DAQmx")
    )

    with pytest.raises(RigError, match="its virtual rig is not active"):
        use(outlived)
