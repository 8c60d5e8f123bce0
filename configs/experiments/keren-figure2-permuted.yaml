# The KEREN paper's Figure 2 B and its false discovery rate, from 100 permutations.
data: # Run with --data-dir, naming a folder that has these files.
  expression: expression.tsv.gz
  network: network.tsv
  groups: operons.tsv
  exclude: {regulator_type: sigma}
method: keren
sweep:
  grid:
    scorer.kernel.neighbors: [2, 5, 10, 20]
  choose: precision
evaluators: [recall_precision, permutation_fdr]
