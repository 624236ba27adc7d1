"""Read in an every-N-samples callback while the main thread waits for the done event."""

import threading

import nidaqmx

samples = []
finished = threading.Event()


def on_block(task_handle, event_type, number_of_samples, callback_data):
    samples.extend(task.read(number_of_samples))
    return 0


def on_done(task_handle, status, callback_data):
    finished.set()
    return 0


with nidaqmx.Task() as task:
    task.ai_channels.add_ai_accel_chan("cDAQ1Mod1/ai1", current_excit_val=0.002)
    task.timing.cfg_samp_clk_timing(5120, samps_per_chan=2560)
    task.register_every_n_samples_acquired_into_buffer_event(512, on_block)
    task.register_done_event(on_done)
    task.start()
    finished.wait(timeout=10)
    task.stop()

print(f"The callback read {len(samples)} samples")
