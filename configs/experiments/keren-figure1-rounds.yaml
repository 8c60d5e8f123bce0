# The KEREN paper's Figure 1 C and D: P rounds, with and without each gene's operon.
data: # Run with --data-dir, naming a folder that has these files.
  expression: expression.tsv.gz
  network: network.tsv
  groups: operons.tsv
  exclude: {regulator_type: sigma}
method: keren
sweep:
  grid:
    selector.rounds: [1, 2, 3, 4, 5, 7, 10, 15, 20]
    scorer.leave_out: [gene, group]
  choose: recall
evaluators: [recall_precision]
