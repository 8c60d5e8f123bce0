# The experiment of To and Vohradsky (2008). Their training graphs are lost, so these are ours:
# the small ones have the paper's sizes, and each is connected in Lee's network.
# grnframe run to-vohradsky.yaml --data-dir DATA_FOLDER/yeast-spellman
name: gp
data:
  expression: expression.tsv.gz
  network: network-lee2002-regulators.tsv
  regulators: network-lee2002.tsv
  genes: genes.tsv
  samples: samples.tsv
  series: [alpha, cdc15, elu]
scorer: {type: network_embedding, candidates: regulators}
evaluators:
  - type: confirmed_links
    genes: [ACE2, SKN7, SWI4, SWI5, ABF1, RAP1]
    references: {yeastract: network-yeastract2013.tsv.gz}
    training_graphs:
      cycle_small: [ACE2, SKN7, SWI4, SWI5, MCM1, NDD1, FKH2, YAP1, SOK2]
      cycle_large: [ACE2, SKN7, SWI4, SWI5, MCM1, NDD1, FKH2, YAP1, SOK2,
                    MBP1, SWI6, STB1, ASH1, ROX1, NRG1, YAP6]
      synthesis_small: [ABF1, RAP1, FHL1, MSN4, PHO2, HSF1]
      synthesis_large: [ABF1, RAP1, FHL1, MSN4, PHO2, HSF1, GCN4, PUT3, IME4, RPH1, REB1, STP1]
  - held_out_links
methods:
  ridge:
    scorer: {type: network_embedding, candidates: regulators, approximator: ridge}
  cca:
    scorer: {type: network_embedding, candidates: regulators, projector: kernel_cca}
