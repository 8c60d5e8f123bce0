# The KEREN paper's Figure 2 A: the Laplacian kernel in place of LLE.
data: # Run with --data-dir, naming a folder that has these files.
  expression: expression.tsv.gz
  network: network.tsv
  groups: operons.tsv
  exclude: {regulator_type: sigma}
name: laplacian
scorer: {type: regulon_mean, kernel: laplacian}
sweep:
  grid:
    scorer.kernel.neighbors: [2, 3, 4, 5, 6, 8, 10, 12, 15, 20]
  choose: precision
evaluators: [recall_precision]
