# One support vector machine per regulator (Mordelet and Vert 2008), on a Gaussian kernel.
scorer:
  type: sirene
  kernel: {type: radial, kernel: correlation, mirror: 0}
