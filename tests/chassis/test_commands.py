import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nidaqmx
import numpy as np
import pytest
from nidaqmx import constants as ni

from virtual_rig import RigError, VirtualRig

EXAMPLES = Path(__file__).parents[2] / "examples" / "nidaqmx"
PLAYER = """
import sys, time, grpc, nidaqmx, numpy as np
from nidaqmx.constants import AcquisitionType, AOIdleOutputBehavior
task = nidaqmx.Task(grpc_options=nidaqmx.GrpcSessionOptions(grpc.insecure_channel(sys.argv[1]), ""))
channel = task.ao_channels.add_ao_voltage_chan("cDAQ1Mod5/ao0", min_val=-1, max_val=1)
channel.ao_idle_output_behavior = AOIdleOutputBehavior.ZERO_VOLTS
task.timing.cfg_samp_clk_timing(5120, sample_mode=AcquisitionType.CONTINUOUS)
task.write(np.sin(2 * np.pi * np.arange(64) / 8), auto_start=True)
print("playing", flush=True)
time.sleep(600)
"""


@contextmanager
def running(*arguments):
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, text=True) as child:
        try:
            yield child
        finally:
            child.kill()


@pytest.fixture
def script(tmp_path):
    def write(code):
        (tmp_path / "script.py").write_text(code)
        return tmp_path / "script.py"

    return write


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("list_devices", "cDAQ1Mod5: NI 9260 (BNC) cDAQ1Mod5/ao0"),
        ("finite_read", "Asked for 5000 S/s and got 5120"),
        ("continuous_read", "samples of each of 4 channels"),
        ("callbacks", "read 2560 samples"),
        ("play_and_record", "by 71 samples"),
        ("tdms_logging", "S2: 1024 samples in g"),
    ],
)
def test_the_examples_run_unchanged(cli, monkeypatch, tmp_path, name, printed):
    monkeypatch.chdir(tmp_path)

    result = cli("exec", EXAMPLES / f"{name}.py")

    assert result.status == 0
    assert printed in result.out


def test_a_script_gets_its_arguments_and_gives_its_status(cli, script):
    path = script("import sys; print(__name__, sys.argv[1:]); sys.exit(7)")

    result = cli("exec", "--seed", 1, path, "a", "--level", "2", "--", "--seed", "9")

    assert (result.status, result.out) == (7, "__main__ ['a', '--level', '2', '--seed', '9']\n")


def test_a_script_for_another_device_needs_an_alias(cli, script):
    path = script(
        "import nidaqmx\nwith nidaqmx.Task() as task:\n"
        "    task.ai_channels.add_ai_voltage_chan('Dev1/ai0')\n"
    )

    without = cli("exec", path)

    assert without.status == 1
    assert "-200220" in without.err
    assert "--alias" in without.err
    assert cli("exec", path, "--alias", "Dev1").status == 0


def test_damage_and_faults_change_what_a_script_reads(cli, script):
    path = script(
        "import nidaqmx, numpy as np\n"
        "with nidaqmx.Task() as ai, nidaqmx.Task() as ao:\n"
        "    ai.ai_channels.add_ai_accel_chan('cDAQ1Mod1/ai1')\n"
        "    ao.ao_channels.add_ao_voltage_chan('cDAQ1Mod5/ao0', min_val=-1, max_val=1)\n"
        "    ai.timing.cfg_samp_clk_timing(5120, samps_per_chan=50_000)\n"
        "    ao.timing.cfg_samp_clk_timing(5120, samps_per_chan=60_000)\n"
        "    ao.write(np.sin(2 * np.pi * np.arange(40) * 9 / 40), auto_start=True)\n"
        "    print(np.std(ai.read(50_000)[-5000:]))\n"
    )

    def level(*options):
        return float(cli("exec", path, "--clock", "fast", "--sensors", "FA31", *options).out)

    assert level("--fault", "gain:S1,factor=3") == pytest.approx(3 * level(), rel=0.01)
    assert level("--damage", "fa31:Missing Rods:3") != pytest.approx(level(), rel=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--damage", "FA99"], "no cell 'FA99'"),
        (["--damage", "FA5:missing_rods:x"], "write it as FA14 or FA14:missing_rods:3"),
        (["--fault", "gain:S1,2"], "KEY=VALUE"),
        (["--fault", "melted"], "unplugged"),
        (["--alias", "Dev 1/x"], "cannot be an alias"),
    ],
)
def test_a_bad_option_is_explained_before_the_script_runs(cli, script, options, message):
    result = cli("exec", script("print('ran')"), *options)

    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_processes_share_a_served_rig_and_a_dead_ones_tasks_are_freed():
    grpc = pytest.importorskip("grpc")
    with running("-m", "harness", "serve", "--port", "0", "--clock", "fast") as server:
        address = server.stdout.readline().split()[-1]
        assert address.startswith("127.0.0.1:")
        with (
            grpc.insecure_channel(address) as channel,
            nidaqmx.Task(grpc_options=nidaqmx.GrpcSessionOptions(channel, "")) as inputs,
        ):
            inputs.ai_channels.add_ai_force_iepe_chan("cDAQ1Mod1/ai0", sensitivity=1.124)
            inputs.timing.cfg_samp_clk_timing(5120, sample_mode=ni.AcquisitionType.CONTINUOUS)
            inputs.read(45_000)
            with running("-c", PLAYER, address) as player:
                assert player.stdout.readline() == "playing\n"
                time.sleep(0.6)  # A live client's tasks must outlast the server's checks.
                assert np.std(inputs.read(2048)[1024:]) == pytest.approx(16 / 2**0.5, rel=0.05)

            give_up_s = time.monotonic() + 20
            while np.std(inputs.read(512)) > 1:
                assert time.monotonic() < give_up_s
                time.sleep(0.1)


def test_two_rigs_cannot_share_a_port():
    pytest.importorskip("grpc")
    with VirtualRig().serve() as address:
        second = VirtualRig().serve(port=int(address.rpartition(":")[2]))

        with pytest.raises(RigError, match="the port is taken"), second:
            pass


def test_over_grpc_too_an_unsimulated_call_is_a_daq_error(refused):
    grpc = pytest.importorskip("grpc")
    with (
        VirtualRig().serve() as address,
        grpc.insecure_channel(address) as channel,
        nidaqmx.Task(grpc_options=nidaqmx.GrpcSessionOptions(channel, "")) as task,
    ):
        with refused(-201492):
            task.di_channels.add_di_chan("cDAQ1Mod1/port0")
        with refused(-201492):
            task.register_signal_event(ni.Signal.SAMPLE_CLOCK, lambda *_: 0)
