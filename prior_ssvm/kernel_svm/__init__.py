"""The soft-margin SVM with kernels."""
