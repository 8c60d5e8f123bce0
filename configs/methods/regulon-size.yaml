# Ranks a pair by the regulator's number of known targets. It reads no expression.
scorer: regulon_size
