from pdfast._kernels.subset_fits import SubsetFitter as SubsetFitter
