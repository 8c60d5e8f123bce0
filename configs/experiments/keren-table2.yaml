# The KEREN paper's Table 2, with operons hidden whole. Its "bias" rows ignore them:
# --set data.groups=null --set 'preparers=[]'
data: # Run with --data-dir, naming a folder that has these files.
  expression: expression.tsv.gz
  network: network.tsv
  groups: operons.tsv
  exclude: {regulator_type: sigma}
methods: [keren, sirene, default]
evaluators:
  - {type: cross_validation, min_targets: 3, recalls: [10, 25, 50, 60, 65, 70, 75, 80]}
