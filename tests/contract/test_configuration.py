"""Devices, settings and task states. Expected codes are NI's, from its help and users' reports."""

import numpy as np
import pytest
from nidaqmx import constants as ni


def test_the_modules_are_found_in_their_chassis(daq):
    module = daq.device(daq.force)

    assert {daq.chassis, module.name} <= set(daq.system().devices.device_names)
    assert "9234" in module.product_type
    assert "9260" in daq.device(daq.shaker).product_type
    assert module.compact_daq_chassis_device.name == daq.chassis
    assert module in daq.device(daq.chassis).chassis_module_devices
    assert module.ai_physical_chans.channel_names == [f"{module.name}/ai{n}" for n in range(4)]


def test_the_modules_state_their_ranges(daq, refused):
    assert daq.device(daq.force).ai_voltage_rngs == [-5, 5]
    assert daq.device(daq.shaker).ao_voltage_rngs == pytest.approx([-3 * 2**0.5, 3 * 2**0.5])
    with refused(-200197):
        _ = daq.device(daq.force).ao_voltage_rngs


def test_unknown_devices_and_channels_are_refused(daq, refused):
    with refused(-200220):
        daq.task().ai_channels.add_ai_voltage_chan("NoSuchDevice/ai0")
    with refused(-200170):
        daq.task().ai_channels.add_ai_voltage_chan(f"{daq.device(daq.force).name}/ai4")


@pytest.mark.parametrize(
    ("asked_hz", "given_hz"),
    [(5000, 5120), (5120, 5120), (8000, 51200 / 6), (1000, 51200 / 31), (51200, 51200)],
)
def test_a_rate_is_raised_to_the_next_that_the_module_has(daq, asked_hz, given_hz):
    assert daq.inputs(rate_hz=asked_hz).timing.samp_clk_rate == pytest.approx(given_hz)


def test_a_rate_above_the_highest_is_refused(daq, refused):
    with refused(-200077):
        daq.inputs(rate_hz=60_000).control(ni.TaskMode.TASK_VERIFY)


def test_a_property_cannot_be_read_before_the_sample_clock_is_set(daq, refused):
    task = daq.task()
    channel = task.ai_channels.add_ai_accel_chan(daq.accelerometer)

    with refused(-201087):
        _ = channel.ai_coupling
    with refused(-201087):
        task.read()
    daq.timed(task)
    assert channel.ai_coupling == ni.Coupling.AC
    assert channel.ai_excit_val == pytest.approx(0.002)


def test_narrow_input_limits_are_widened(daq):
    task = daq.task()
    channel = task.ai_channels.add_ai_voltage_chan(daq.force, min_val=-1, max_val=1)
    daq.timed(task)

    assert (channel.ai_min, channel.ai_max) == pytest.approx((-5, 5))


@pytest.mark.parametrize(
    "options", [{"terminal_config": ni.TerminalConfiguration.RSE}, {"max_val": 10}]
)
def test_what_the_input_lacks_is_refused_at_verification(daq, refused, options):
    task = daq.task()
    task.ai_channels.add_ai_voltage_chan(daq.force, **options)

    with refused(-200077):
        daq.timed(task).control(ni.TaskMode.TASK_VERIFY)


@pytest.mark.parametrize("limit_v", [5, 10])
def test_output_limits_beyond_the_range_are_refused(daq, refused, limit_v):
    task = daq.task()
    task.ao_channels.add_ao_voltage_chan(daq.shaker, min_val=-limit_v, max_val=limit_v)

    with refused(-200077):
        daq.timed(task).control(ni.TaskMode.TASK_VERIFY)


def test_an_output_channel_cannot_be_added_twice(daq, refused):
    task = daq.output()

    def add_and_verify():
        task.ao_channels.add_ao_voltage_chan(daq.shaker, "again", -daq.peak_v, daq.peak_v)
        task.control(ni.TaskMode.TASK_VERIFY)

    with refused(-200371):
        add_and_verify()


def test_input_and_output_cannot_share_a_task(daq, refused):
    with refused(-200559):
        daq.inputs().ao_channels.add_ao_voltage_chan(daq.shaker, "", -daq.peak_v, daq.peak_v)


def test_the_buffer_size_follows_the_drivers_table(daq):
    assert daq.inputs().in_stream.input_buf_size == 10_000
    assert daq.inputs(rate_hz=25_600).in_stream.input_buf_size == 100_000
    assert daq.inputs(777).in_stream.input_buf_size == 777


def test_the_trigger_terminal_is_known_once_the_task_is_reserved(daq, refused):
    task = daq.inputs()

    with refused(-200983):
        _ = task.triggers.start_trigger.term
    task.control(ni.TaskMode.TASK_RESERVE)
    _, device, _, signal = task.triggers.start_trigger.term.split("/")
    assert (device, signal) == (daq.chassis, "StartTrigger")


def test_a_modules_terminal_is_no_trigger_source(daq, refused):
    task = daq.output(512)
    source = f"/{daq.device(daq.force).name}/ai/StartTrigger"
    task.triggers.start_trigger.cfg_dig_edge_start_trig(source)

    with refused(-89120):
        task.write(np.zeros(512), auto_start=True)


def test_a_module_serves_one_task_at_a_time(daq, refused):
    first, second = daq.inputs(), daq.inputs()
    first.start()

    with refused(-50103):
        second.start()
    first.stop()
    second.start()
    assert len(second.read(10)[0]) == 10


def test_stop_returns_to_the_state_before_start(daq, refused):
    first, second = daq.inputs(), daq.inputs()
    first.control(ni.TaskMode.TASK_COMMIT)
    first.start()
    first.stop()

    with refused(-50103):
        second.start()
    first.control(ni.TaskMode.TASK_UNRESERVE)
    second.start()


def test_a_running_task_cannot_be_changed_or_started(daq, refused):
    task = daq.inputs()
    task.start()

    with refused(-200557):
        task.timing.samp_clk_rate = 2560
    with refused(-200479):
        task.start()


def test_a_cleared_task_is_invalid(daq, refused):
    task = daq.inputs()
    timing = task.timing
    daq.close(task)

    with refused(-200088):
        _ = timing.samp_clk_rate
