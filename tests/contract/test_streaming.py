"""Reads, writes, buffers, triggers, events and logging."""

import threading

import nidaqmx
import numpy as np
import pytest
from nidaqmx import constants as ni
from nidaqmx.stream_readers import AnalogMultiChannelReader
from nidaqmx.stream_writers import AnalogSingleChannelWriter
from nptdms import TdmsFile


def test_a_read_starts_a_finite_task_and_takes_all_of_it(daq):
    task = daq.inputs(600)

    assert np.shape(task.read(ni.READ_ALL_AVAILABLE)) == (2, 600)
    assert np.shape(task.read(ni.READ_ALL_AVAILABLE)) == (2, 600)


def test_a_read_past_the_end_is_refused(daq, refused):
    task = daq.inputs(600)
    task.start()
    task.read(500)

    with refused(-200278):
        task.read(500)


def test_a_read_that_times_out_counts_what_it_got(daq, refused):
    task = daq.inputs()
    task.start()

    with refused(-200284) as failure:
        task.read(5120, timeout=0.5)
    assert 1000 < failure.value.samps_per_chan_read < 5120


def test_waiting_for_a_long_task_times_out_and_stopping_it_warns(daq, refused):
    task = daq.inputs(51_200)
    task.start()

    with refused(-200560):
        task.wait_until_done(timeout=0.2)
    assert not task.is_task_done()
    if not daq.options:  # NI's gRPC client drops this warning.
        with pytest.warns(nidaqmx.DaqWarning, match="200010"):
            task.stop()


def test_a_stall_overflows_the_default_buffer_but_not_a_large_one(daq, refused):
    task = daq.inputs()
    task.start()
    daq.wait(2.1)
    with refused(-200279):
        task.read(512)
    task.stop()

    task.in_stream.input_buf_size = 51_200
    task.start()
    daq.wait(2.1)
    assert task.in_stream.avail_samp_per_chan > 10_000
    assert len(task.read(10_000)[0]) == 10_000


def test_polling_sees_samples_arrive(daq):
    task = daq.inputs(1024)
    task.start()

    while not task.is_task_done():
        pass
    assert task.in_stream.total_samp_per_chan_acquired == 1024


def test_the_stream_reader_needs_an_array_of_the_exact_shape(daq):
    reader = AnalogMultiChannelReader(daq.inputs().in_stream)
    block = np.zeros((2, 256))

    with pytest.raises(nidaqmx.DaqError, match="not shaped correctly"):
        reader.read_many_sample(block, 100)
    assert reader.read_many_sample(block, 256) == 256
    assert block.std(axis=1).all()


def test_an_output_cannot_start_empty(daq, refused):
    with refused(-200462):
        daq.output().start()


def test_a_value_beyond_the_channels_limits_is_refused(daq, refused):
    task = daq.output(2)
    task.ao_channels[0].ao_max = daq.peak_v / 2

    with refused(-200561):
        task.write([0.0, daq.peak_v])


def test_regeneration_replays_the_buffer_without_an_error(daq):
    task = daq.output()
    task.write(np.zeros(512), auto_start=True)
    daq.wait(0.5)

    assert not task.is_task_done()
    assert task.out_stream.total_samp_per_chan_generated > 4 * 512


def test_without_regeneration_a_late_writer_gets_an_error(daq, refused):
    task = daq.output(regenerate=False)
    task.write(np.zeros(1024), auto_start=True)
    daq.wait(1.0)

    with refused(-200290, -200621, -200018):
        task.write(np.zeros(1024))


def test_a_write_that_times_out_counts_what_it_took(daq, refused):
    task = daq.output(regenerate=False)
    writer = AnalogSingleChannelWriter(task.out_stream, auto_start=False)
    writer.write_many_sample(np.zeros(10_240))
    task.start()

    with refused(-200292) as failure:
        writer.write_many_sample(np.zeros(10_240), timeout=0.3)
    assert task.out_stream.curr_write_pos == 10_240 + failure.value.samps_per_chan_written


def test_a_finite_output_can_be_played_again(daq):
    task = daq.output(512)
    task.write(np.zeros(512))

    for _ in range(2):
        task.start()
        task.wait_until_done()
        assert task.out_stream.total_samp_per_chan_generated == 512
        task.stop()


def test_naming_a_trigger_source_arms_nothing_until_its_type_is_set(daq, refused):
    inputs, output = daq.inputs(), daq.output(512)
    inputs.control(ni.TaskMode.TASK_RESERVE)
    output.triggers.start_trigger.dig_edge_src = inputs.triggers.start_trigger.term
    output.write(np.zeros(512), auto_start=True)
    output.wait_until_done(1.0)
    output.stop()

    output.triggers.start_trigger.trig_type = ni.TriggerType.DIGITAL_EDGE
    output.write(np.zeros(512), auto_start=True)
    with refused(-200560):
        output.wait_until_done(0.5)
    inputs.start()
    output.wait_until_done(1.0)


def test_a_triggered_drive_reaches_the_force_sensor_with_the_same_lag_every_time(daq):
    noise = np.random.default_rng(0).normal(scale=1 / 3, size=2048).clip(-1, 1)
    drive_v = daq.peak_v * noise * np.hanning(len(noise))
    daq.settle()

    lags = {np.abs(np.correlate(daq.play(drive_v)[0], drive_v)).argmax() for _ in range(10)}

    assert len(lags) == 1
    assert lags.pop() == pytest.approx(70.8, abs=3)


def test_a_settled_sensor_has_no_offset(daq):
    daq.settle()

    acceleration_g = np.array(daq.inputs(5120).read(5120))[1]

    assert abs(acceleration_g.mean()) * daq.bench.accelerometers[0].mv_per_g < 10


def test_callbacks_come_for_every_block_and_at_the_end(daq):
    task, blocks, statuses = daq.inputs(1024), [], []
    all_read, done = threading.Event(), threading.Event()

    def on_block(_, event_type, count, data):
        blocks.append(np.shape(task.read(count)))
        if len(blocks) == 4:
            all_read.set()
        return 0

    def on_done(_, status, data):
        statuses.append(status)
        done.set()
        return 0

    task.register_every_n_samples_acquired_into_buffer_event(256, on_block)
    task.register_done_event(on_done)
    task.start()

    assert all_read.wait(20)
    assert done.wait(20)
    assert (blocks, statuses) == ([(2, 256)] * 4, [0])


def test_an_output_calls_back_as_its_buffer_empties(daq):
    task, calls = daq.output(1024), threading.Semaphore(0)
    task.register_every_n_samples_transferred_from_buffer_event(
        256, lambda *_: calls.release() or 0
    )
    task.write(np.zeros(1024))
    task.start()

    assert all(calls.acquire(timeout=20) for _ in range(4))


def test_an_event_is_registered_once_and_for_its_own_direction(daq, refused):
    task = daq.inputs()
    task.register_done_event(lambda *_: 0)

    with refused(-200950):
        task.register_done_event(lambda *_: 0)
    with refused(-200980):
        task.register_every_n_samples_transferred_from_buffer_event(1000, lambda *_: 0)


def test_the_buffer_must_be_a_multiple_of_the_callback_interval(daq, refused):
    task = daq.inputs()
    task.in_stream.input_buf_size = 10_000
    task.register_every_n_samples_acquired_into_buffer_event(512, lambda *_: 0)

    with refused(-200877, -200920):
        task.start()


def test_the_log_holds_what_was_read(daq, tmp_path):
    task = daq.inputs(1024)
    task.in_stream.configure_logging(tmp_path / "log.tdms", group_name="rest")
    task.start()
    read = np.hstack([task.read(512), task.read(512)])
    daq.close(task)

    logged = TdmsFile.read(tmp_path / "log.tdms")["rest"].channels()

    assert [channel.name for channel in logged] == [daq.force, daq.accelerometer]
    assert np.array([channel[:] for channel in logged]) == pytest.approx(read)
    assert logged[0].properties["wf_increment"] == pytest.approx(1 / 5120)


@pytest.mark.skipif(not hasattr(nidaqmx.Task, "read_waveform"), reason="nidaqmx is too old")
def test_waveforms_carry_their_time_name_and_unit(daq):
    task = daq.inputs()
    task.start()

    (_, first), (_, second) = task.read_waveform(512), task.read_waveform(512)

    assert (first.sample_count, first.channel_name, first.units) == (512, daq.accelerometer, "g")
    assert first.timing.sample_interval.total_seconds() == pytest.approx(1 / 5120, rel=1e-3)
    gap = second.timing.start_time - first.timing.start_time
    assert gap.total_seconds() == pytest.approx(0.1, rel=1e-3)


@pytest.mark.skipif(not hasattr(nidaqmx.Task, "write_waveform"), reason="nidaqmx is too old")
def test_a_waveform_can_be_written(daq):
    from nitypes.waveform import AnalogWaveform

    assert daq.output(512).write(AnalogWaveform.from_array_1d(np.zeros(512))) == 512
