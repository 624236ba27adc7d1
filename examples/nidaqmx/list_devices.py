"""List the devices and their channels."""

from nidaqmx.system import System

for device in System.local().devices:
    channels = device.ai_physical_chans.channel_names + device.ao_physical_chans.channel_names
    print(f"{device.name}: {device.product_type}", *channels)
