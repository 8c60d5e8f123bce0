# Context likelihood of relatedness on mutual information. It uses no known edge.
scorer: {type: clr, kernel: mutual_information}
selector: {type: rounds, rounds: 10, min_targets: 0}
