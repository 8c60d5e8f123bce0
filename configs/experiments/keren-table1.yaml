# The KEREN paper's Table 1, and its row E again with each gene's operon left out.
data: # Run with --data-dir, naming a folder that has these files.
  expression: expression.tsv.gz
  network: network.tsv
  groups: operons.tsv
  exclude: {regulator_type: sigma}
name: E
methods:
  A:
    scorer: clr
    selector: rounds
  B:
    scorer: {type: regulon_mean, kernel: correlation}
  C:
    scorer: {type: regulon_mean, kernel: mutual_information}
  D:
    scorer: {type: regulon_mean, kernel: {type: lle, similarity: mutual_information}}
  E: keren
  E without operon:
    scorer: {type: regulon_mean, kernel: lle, leave_out: group}
evaluators: [recall_precision]
