"""What the contract suite cannot ask of real hardware safely, or cannot see from outside."""

import ctypes
import subprocess
import sys
from contextlib import suppress

import nidaqmx
import numpy as np
import pytest
from nidaqmx import constants as ni
from nidaqmx.stream_readers import AnalogMultiChannelReader
from nidaqmx.system import Device, System
from nptdms import TdmsFile

from virtual_rig import InputError, VirtualRig
from virtual_rig.activity import is_rig_active

NOT_SIMULATED = -201492


@pytest.mark.parametrize(
    "call",
    [
        lambda task: task.ai_channels.add_ai_thrmcpl_chan("cDAQ1Mod2/ai0"),
        lambda task: task.ai_channels.add_ai_voltage_chan("cDAQ1Mod2/ai0", custom_scale_name="x"),
        lambda task: task.triggers.start_trigger.cfg_anlg_edge_start_trig("cDAQ1Mod1/ai0"),
        lambda task: task.ai_channels[0].ai_lowpass_enable,
        lambda task: setattr(task.triggers.start_trigger, "retriggerable", True),
        lambda task: task.save("kept"),
        lambda _: Device("cDAQ1").tcpip_ethernet_ip,
    ],
)
def test_what_is_not_simulated_says_so(lab, call):
    with pytest.raises(nidaqmx.DaqError, match="not simulated") as failure:
        call(lab.inputs())

    assert failure.value.error_code == NOT_SIMULATED


def test_outside_the_rig_nidaqmx_is_its_own_again():
    with VirtualRig():
        assert is_rig_active()
        simulated = type(System.local()._interpreter)

    assert not is_rig_active()
    with suppress(nidaqmx.errors.DaqNotFoundError):  # Where NI's driver is not installed.
        assert not isinstance(System.local()._interpreter, simulated)


def test_a_rig_that_is_never_entered_does_not_import_nidaqmx():
    code = "import sys, virtual_rig as v; v.VirtualRig().load([]); print('nidaqmx' in sys.modules)"

    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_leaving_the_rig_clears_the_tasks_left_open(make_lab):
    lab = make_lab()
    with lab.rig:
        lab.inputs().start()
    with lab:
        assert lab.read(lab.inputs(), 10).shape == (3, 10)


def test_a_name_serves_one_task(lab, refused):
    with nidaqmx.Task("twice"), refused(-200089):
        nidaqmx.Task("Twice")


def test_a_third_input_task_finds_no_timing_engine(lab, refused):
    tasks = [lab.task() for _ in range(3)]
    for slot, task in enumerate(tasks, start=1):
        task.ai_channels.add_ai_voltage_chan(f"cDAQ1Mod{slot}/ai0")
        task.timing.cfg_samp_clk_timing(5120)
    for task in tasks[:2]:
        task.start()

    with refused(-50103):
        tasks[2].start()


def test_the_chassis_must_be_reserved_and_is_taken_only_on_request(lab, refused):
    chassis, inputs = Device("cDAQ1"), lab.inputs()
    chassis.unreserve_network_device()
    with refused(-201388):
        inputs.start()

    lab.rig.reserved_by = "another host"
    with refused(-201420):
        chassis.reserve_network_device()
    chassis.reserve_network_device(override_reservation=True)
    inputs.start()


def test_the_output_holds_its_last_sample_unless_told_otherwise(lab):
    output = lab.output(3)
    output.write([0.0, 1.0, 2.0], auto_start=True)
    output.wait_until_done()
    output.stop()
    assert lab.rig.output_v == 2

    Device("cDAQ1Mod5").reset_device()
    assert lab.rig.output_v == 0

    endless = lab.output()
    endless.ao_channels[0].ao_idle_output_behavior = ni.AOIdleOutputBehavior.ZERO_VOLTS
    endless.write([3.0, 3.0], auto_start=True)
    lab.rig.wait(1)
    assert lab.rig.output_v == 3
    endless.stop()
    assert lab.rig.output_v == 0


def test_a_task_on_the_other_output_zeroes_the_shakers(lab):
    output, other = lab.output(), lab.task()
    output.write([1.0, 1.0], auto_start=True)
    output.stop()
    other.ao_channels.add_ao_voltage_chan("cDAQ1Mod5/ao1", min_val=-4, max_val=4)
    other.timing.cfg_samp_clk_timing(5120)

    other.write([2.0, 2.0], auto_start=True)

    assert lab.rig.output_v == 0


def test_a_write_replaces_what_a_regenerating_output_repeats(lab):
    inputs, output, lap = lab.inputs(), lab.output(), lab.noise(0.2)
    lab.start(inputs, output, lap)
    before = lab.read(inputs, 40 * 1024)[0, -1024:]

    output.write(-lap / 2)

    after = lab.read(inputs, 40 * 1024)[0, -1024:]
    assert after == pytest.approx(-before / 2, abs=0.3)


def test_a_writer_that_goes_on_after_a_partial_write_repeats_and_skips_nothing(lab, refused):
    drive_v = lab.noise(1)
    expected = lab.play(drive_v)
    inputs, output = lab.inputs(), lab.output(len(drive_v), regenerate=False)
    lab.start(inputs, output, drive_v[:2000])

    with refused(-200292) as failure:
        output.write(drive_v[2000:], timeout=0.1)
    output.write(drive_v[2000 + failure.value.samps_per_chan_written :])

    assert lab.read(inputs, len(drive_v))[0] == pytest.approx(expected[0], abs=0.3)


def test_the_first_write_sets_the_buffers_size(lab, refused):
    output = lab.output()
    output.write(np.zeros(100))

    assert output.out_stream.output_buf_size == 100
    with refused(-200547):
        output.write(np.zeros(100))


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_drive_that_is_not_a_number_is_refused(lab, refused, value):
    with refused(-200561):
        lab.output().write([0.0, value])


def test_a_short_read_is_packed_at_the_front_of_the_array(lab, refused):
    inputs = lab.inputs()
    expected = lab.read(inputs, 512)
    inputs.stop()
    lab.rig.next_measurement = 0
    block = np.zeros((3, 1024))

    with refused(-200284) as failure:
        AnalogMultiChannelReader(inputs.in_stream).read_many_sample(block, 1024, timeout=0.1)

    count = failure.value.samps_per_chan_read
    assert 0 < count <= 512
    assert np.array_equal(block.ravel()[: 3 * count].reshape(3, count), expected[:, :count])


def test_slices_and_fractional_counts_are_refused_as_by_the_c_library(lab):
    inputs = lab.inputs()

    with pytest.raises(ctypes.ArgumentError, match="C_CONTIGUOUS"):
        AnalogMultiChannelReader(inputs.in_stream).read_many_sample(np.zeros((3, 99))[:, :9], 9)
    with pytest.raises(ctypes.ArgumentError, match="integer"):
        inputs.timing.cfg_samp_clk_timing(5120, samps_per_chan=5120 * 0.5)
    with pytest.raises(ctypes.ArgumentError, match="real number"):
        inputs.timing.cfg_samp_clk_timing("5120")


def test_a_property_takes_only_values_that_the_c_library_would(lab):
    inputs, output = lab.inputs(), lab.output()

    for owner, name, value in [
        (inputs.timing, "samp_quant_samp_per_chan", 5120 * 2.0),
        (inputs.timing, "samp_clk_rate", "5120"),
        (inputs.in_stream, "offset", -100.0),
        (inputs.ai_channels[1], "description", 1),
        (output.out_stream, "output_buf_size", 1e4),
        (output.triggers.start_trigger, "dig_edge_src", None),
    ]:
        with pytest.raises(TypeError):
            setattr(owner, name, value)
    inputs.timing.samp_clk_rate, inputs.in_stream.input_buf_size = 10_240, np.int64(20_000)

    assert (inputs.timing.samp_clk_rate, inputs.in_stream.input_buf_size) == (10_240, 20_000)


def test_the_newest_samples_can_be_read_from_a_buffer_that_overwrites(lab):
    inputs = lab.inputs()
    expected = lab.read(inputs, 5 * 5120)[:, -100:]
    inputs.stop()
    lab.rig.next_measurement = 0
    inputs.in_stream.overwrite = ni.OverwriteMode.OVERWRITE_UNREAD_SAMPLES
    inputs.in_stream.relative_to = ni.ReadRelativeTo.MOST_RECENT_SAMPLE
    inputs.in_stream.offset = -100
    inputs.start()
    lab.rig.wait(5)

    assert np.array_equal(lab.read(inputs, 100), expected)


def test_logging_alone_drains_the_buffer_and_keeps_earlier_groups(lab, refused, tmp_path):
    inputs, path = lab.inputs(), tmp_path / "log.tdms"
    inputs.in_stream.configure_logging(path, ni.LoggingMode.LOG, "run")
    for seconds in (3, 1):
        inputs.start()
        lab.rig.wait(seconds)
        with refused(-201301):
            inputs.read(1)
        inputs.stop()

    lengths = {group.name: len(group.channels()[0]) for group in TdmsFile.read(path).groups()}
    assert lengths == {"run": 3 * 5120, "run #1": 5120}


def test_logging_never_appends_to_a_file_of_another_kind(lab, refused, tmp_path):
    inputs, path = lab.inputs(), tmp_path / "notes.txt"
    path.write_text("a long morning's notes, which must not be harmed")
    inputs.in_stream.configure_logging(path)

    with refused(-201303):
        inputs.start()
    assert path.read_text().endswith("harmed")


def test_an_alias_stands_for_a_module_or_for_the_whole_rig(make_lab, refused):
    with make_lab(aliases={"Dev1": "cDAQ1", "Out": "cDAQ1Mod5"}) as lab:
        task = lab.task()
        task.ai_channels.add_ai_voltage_chan("dev1/ai5")

        assert Device("Out").ao_physical_chans.channel_names == ["Out/ao0", "Out/ao1"]
        assert len(Device("Dev1").ai_physical_chans) == 16
        with refused(-200371):
            task.ai_channels.add_ai_voltage_chan("Dev1Mod2/ai1")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sensors": [f"FA{n}" for n in range(1, 17)]}, "takes 1 to 15"),
        ({"clock": "slow"}, "choose fast or wall"),
        ({"aliases": {"Dev1": "cDAQ9"}}, "no device 'cDAQ9'"),
    ],
)
def test_a_rig_that_cannot_be_built_is_explained(options, message):
    with pytest.raises(InputError, match=message), VirtualRig(**options):
        pass
