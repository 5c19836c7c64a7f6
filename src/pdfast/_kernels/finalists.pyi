from pdfast._kernels.subset_fits import fit_subsets as fit_subsets
