name: bad-cables
description: Instrument faults that would pass for damage, each of which must be refused as invalid
sensors: [FA5, FA21, FA30, FA46, FA56]
measurement: {duration_s: 5, repeats: 2}
# Two of the four cells have no sensor, so rmse is asked to find the damage but to name no cell.
detectors: [{name: rmse, options: {cell_db: 20}}]
cases:
  - name: sound cables, assemblies missing
    damage: [{cell: [FA20, FA21, FA29, FA30], mode: missing_assembly}]
  - {name: unplugged, expect: invalid, faults: [{kind: unplugged, channel: S3}]}
  - {name: clipping, expect: invalid, faults: [{kind: clipping, channel: S1, size: 1}]}
  - {name: reversed force, expect: invalid, faults: [{kind: reversed, channel: force}]}
  - {name: swapped, expect: invalid, faults: [{kind: swapped, channel: S1, with: S3}]}
  - {name: loose mount, expect: invalid, faults: [{kind: loose_mount, channel: S4}]}
  - {name: mains hum, expect: invalid, faults: [{kind: mains_hum, channel: S5, size: 0.2}]}
  - {name: dropout, expect: invalid, faults: [{kind: dropout, channel: S2, start_s: 3}]}
  - {name: rattling stinger, expect: invalid, faults: [{kind: rattling_stinger}]}
  - name: wrong sensitivity in the baseline
    expect: invalid
    faults: [{kind: gain, channel: S2, factor: 0.7, during: baseline}]
