# To and Vohradsky (2008). The paper's control values are lost, so the defaults are ours.
scorer:
  type: network_embedding
  kernel: network_diffusion
  projector: kernel_pca
  approximator: gp
selector: farthest_neighbor
