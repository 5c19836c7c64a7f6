"""Classifiers: KNN, MFNN, ANFIS and the PDD-ET ensemble, one module each."""
