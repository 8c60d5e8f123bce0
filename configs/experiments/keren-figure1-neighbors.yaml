# The KEREN paper's Figure 1 A and B: K neighbours, with and without each gene's operon.
data: # Run with --data-dir, naming a folder that has these files.
  expression: expression.tsv.gz
  network: network.tsv
  groups: operons.tsv
  exclude: {regulator_type: sigma}
method: keren
sweep:
  grid:
    scorer.kernel.neighbors: [2, 3, 4, 5, 6, 8, 10, 12, 15, 20]
    scorer.leave_out: [gene, group]
  choose: precision
evaluators: [recall_precision]
