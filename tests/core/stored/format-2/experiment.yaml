name: default
data:
  expression: inputs/expression.parquet
  network: inputs/network.parquet
  candidates:
  - inputs/candidates-1.parquet
  relatives: []
  groups: inputs/groups.parquet
  genes: null
  regulators: null
  genome: null
  annotation: null
  proteins: null
  promoters: null
  compendia: {}
  exclude: {}
  samples: null
  series: []
  layer: null
  transform: auto
  pool_above: 2000
  layout: {}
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
  missing: 0.2
  prior:
    type: prior
    sources:
      expression:
        type: whitened
        pooling: 0.75
        neighbors: 0
      single_genes:
        type: whitened
        pooling: 0.0
        neighbors: 0
      operons:
        type: whitened
        pooling: 1.0
        neighbors: 0
      names:
        type: description
        stems: 1.0
        pooling: 0.0
      products:
        type: description
        stems: 0.0
        pooling: 0.0
      promoters:
        type: palindromes
        pairs: 5
        reach: 10
        region:
          upstream: null
          downstream: 30
          overlap: 100
      motifs:
        type: motifs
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
    weights: null
  similarity:
    type: whitened
    pooling: 0.75
    neighbors: 0
  context: true
  hidden_layer: true
  folds: 5
selector:
  type: expected_precision
  precision: 0.25
  at_least: 20
  per_regulator: 3
  missing: null
preparers:
- type: normalize
- type: drop_rare_genes
  fewest: 10
  share: 0.02
- type: pool_cells
  pools: 1000
- type: relatives
  e_value: 1.0e-05
  least_shared: 0.05
- type: twins
  closeness: 0.33
- type: operons
  kernel:
    type: whitened
    pooling: 0.75
    neighbors: 0
  doubt: 0.2
  least_excess: 0.15
- type: regulators
explainers:
- type: kernel_map
  projector:
    type: kernel_pca
    dimensions: 10
- type: sites
  significance: 0.01
  best_scored: 8
  region:
    upstream: null
    downstream: 30
    overlap: 100
methods: {}
evaluators:
- type: held_out
  controls:
  - regulon_size
  - mean_expression
  recalls:
  - 10
  - 25
  - 50
  folds: 5
  min_targets: 5
sweep: null
seed: 0
