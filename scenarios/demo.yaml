name: demo
description: "A blind inspection through nidaqmx: a sound canister, and one missing assembly between the sensors"
protocol: blind
sensors: uniform-14
detectors: [locator]
keep: frfs   # The samples would take 740 MB, and the seed gives them again.
cases:
  - name: healthy
  - name: one missing
    damage: [{cell: FA44, mode: missing_assembly}]
