# Bacillus subtilis: 265 tiling arrays and the signed network of Rychel et al. 2020 (see LICENSE).
data: # Paths are relative to this file.
  expression: expression.tsv
  network: network.tsv
  groups: operons.tsv
  genes: genes.tsv
method: default # Or keren, sirene, clr, a method file, or `scorer:` and `selector:`.
seed: 0
