"""The one run that the commands and Python share: configure, choose, fit, record."""
