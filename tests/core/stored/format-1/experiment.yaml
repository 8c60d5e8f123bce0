name: default
data:
  expression: inputs/expression.parquet
  network: inputs/network.parquet
  groups: inputs/groups.parquet
  genes: null
  regulators: null
  genome: null
  annotation: null
  promoters: null
  compendia: {}
  exclude: {}
  samples: null
  series: []
  layer: null
  transform: auto
  pool_above: 2000
scorer:
  type: stack
  scorers:
  - type: kernel_ridge
    kernel:
      type: radial
      kernel:
        type: whitened
        pooling: 0.75
        neighbors: 0
      sharpness: 2.0
      mirror: 0.3
    ridge: 0.3
    rank: null
  - type: kernel_ridge
    kernel:
      type: radial
      kernel:
        type: whitened
        pooling: 0.75
        neighbors: 7
      sharpness: 3.0
      mirror: 0.3
    ridge: 0.5
    rank: null
  - type: nearest_target
    kernel:
      type: whitened
      pooling: 0.75
      neighbors: 0
  - type: neighbor_vote
    neighbors: 10
  - type: kernel_ridge
    kernel:
      type: sum
      kernels:
      - type: radial
        kernel:
          type: whitened
          pooling: 0.75
          neighbors: 0
        sharpness: 2.0
        mirror: 0.3
      - type: description
        stems: 0.33
        pooling: 0.75
      - type: chromosome
        reach: 2.0
      weights:
      - 1.0
      - 0.5
      - 0.2
      needs: all
    ridge: 0.3
    rank: null
  - type: motifs
    lengths:
    - 6
    - 7
    - 8
    spacer: null
    threshold: 1.2
    region:
      upstream: null
      downstream: 30
      overlap: 100
  - type: kernel_ridge
    kernel:
      type: compendium
      compendium: null
      kernel:
        type: radial
        kernel:
          type: whitened
          pooling: 0.75
          neighbors: 0
        sharpness: 2.0
        mirror: 0.3
    ridge: 0.3
    rank: null
  similarity:
    type: whitened
    pooling: 0.75
    neighbors: 0
  context: true
  hidden_layer: true
  folds: 5
selector:
  type: expected_precision
  precision: 0.5
  missing: 0.5
methods: {}
evaluators:
- type: held_out
  controls:
  - regulon_size
  - shuffled
  recalls:
  - 10
  - 25
  - 50
  folds: 5
  min_targets: 5
sweep: null
seed: 0
