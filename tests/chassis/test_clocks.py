import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest


def test_the_fast_clock_stands_still_until_a_call_waits(lab):
    inputs = lab.inputs()
    inputs.start()
    began_s = lab.rig.time_s
    time.sleep(0.05)

    lab.read(inputs, 51_200)

    assert lab.rig.time_s - began_s == pytest.approx(10)


def test_on_the_wall_clock_a_read_takes_its_time(make_lab):
    with make_lab(clock="wall") as lab:
        began_s = time.perf_counter()
        lab.read(lab.inputs(), 1024)

        assert time.perf_counter() - began_s >= 0.2


def test_on_the_wall_clock_a_slow_reader_overflows(make_lab, refused):
    with make_lab(clock="wall") as lab:
        inputs = lab.inputs()
        inputs.in_stream.input_buf_size = 512
        inputs.start()
        time.sleep(0.15)

        with refused(-200279):
            inputs.read(100)


@pytest.mark.parametrize("clock", ["fast", "wall"])
def test_callbacks_come_while_the_program_sleeps(make_lab, clock):
    with make_lab(clock=clock) as lab:
        inputs, blocks = lab.inputs(), threading.Semaphore(0)
        inputs.register_every_n_samples_acquired_into_buffer_event(
            250, lambda *_: inputs.read(250) and blocks.release()
        )
        inputs.start()

        assert all(blocks.acquire(timeout=20) for _ in range(3))


def test_the_fast_clock_waits_for_a_callback_that_feeds_the_output(lab):
    inputs, output, block = lab.inputs(), lab.output(regenerate=False), lab.noise(0.1)
    output.register_every_n_samples_transferred_from_buffer_event(
        512, lambda *_: output.write(block)
    )
    output.write(block)
    output.start()

    assert lab.read(inputs, 20 * 5120)[0, -512:].std() > 10
    assert not output.is_task_done()


def test_a_reader_and_a_writer_thread_share_the_fast_clock(lab, monkeypatch):
    monkeypatch.setattr("virtual_rig.chassis.clock.GRACE_S", 20)
    drive_v = lab.noise(10)
    lab.rig.next_measurement = 0
    expected = lab.play(drive_v)
    lab.rig.next_measurement = 0
    inputs, output = lab.inputs(), lab.output(len(drive_v), regenerate=False)
    lab.start(inputs, output, drive_v[:2048])

    with ThreadPoolExecutor() as threads:
        record = threads.submit(lab.read, inputs, len(drive_v))
        for start in range(2048, len(drive_v), 1024):
            output.write(drive_v[start : start + 1024])

    assert np.abs(record.result() - expected).max() < 1e-3


def test_tasks_without_a_trigger_do_not_start_together(lab):
    drive_v, lags = lab.noise(0.5), set()
    inputs, output = lab.inputs(), lab.output()
    for _ in range(5):
        inputs.start()
        output.write(drive_v, auto_start=True)
        lags.add(np.correlate(lab.read(inputs, 3000)[0], drive_v).argmax())
        output.stop()
        inputs.stop()

    assert len(lags) > 1


@pytest.mark.parametrize("clock", ["fast", "wall"])
def test_a_callback_may_stop_its_own_task(make_lab, clock):
    with make_lab(clock=clock) as lab:
        inputs, calls = lab.inputs(), threading.Semaphore(0)
        inputs.register_every_n_samples_acquired_into_buffer_event(
            250, lambda *_: inputs.stop() or calls.release()
        )
        inputs.start()

        assert calls.acquire(timeout=20)
        assert inputs.is_task_done()
        assert not calls.acquire(timeout=0.1)


def test_an_exception_in_a_callback_is_logged_and_the_task_goes_on(lab, caplog):
    inputs = lab.inputs()
    inputs.register_every_n_samples_acquired_into_buffer_event(1000, lambda *_: 1 / 0)
    inputs.start()

    assert lab.read(inputs, 3000).shape == (3, 3000)
    assert "ZeroDivisionError" in caplog.text
