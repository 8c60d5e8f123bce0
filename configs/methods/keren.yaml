# KEREN as its paper sets it: K = 5 neighbours by correlation, P = 10 rounds.
scorer:
  type: regulon_mean
  kernel: {type: lle, neighbors: 5, similarity: correlation}
selector: {type: rounds, rounds: 10}
