"""From a file to tokens and labels, and the Dataset that holds them."""
