name: demo
description: "A blind inspection through nidaqmx: a sound canister, and one missing assembly between the sensors"
protocol: blind
sensors: uniform-14
detectors: [locator]
cases:
  - name: healthy
  - name: one missing
    damage: [{cell: FA44, mode: missing_assembly}]
